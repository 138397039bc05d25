import { availableParallelism, cpus, machine, totalmem, type } from "node:os";
import { UPSTREAM_VERSION } from "../src/base/version.ts";
import { SIDES } from "./contenders.ts";
import { median, type Row } from "./measure.ts";

const HEADINGS = ["Measure", "Ours", "Upstream", "Floor", "Times better than upstream", "Goal"];

function figure(value: number): string {
  return value.toLocaleString("en-US", { maximumSignificantDigits: 3 });
}

function withSpread(values: readonly number[], unit: string): string {
  const [least, most] = [figure(Math.min(...values)), figure(Math.max(...values))];
  return `${figure(median(values))}${unit}${least === most ? "" : ` (${least}–${most})`}`;
}

/** Round by round, since the two values of a round met the same load. */
function ratios({ unit, samples: { ours = [], upstream = [] } }: Row): number[] {
  return upstream.map((theirs, round) => (theirs / (ours[round] ?? Number.NaN)) ** (unit === "runs/s" ? -1 : 1));
}

export function overLimit({ limit, samples: { ours = [] } }: Row): boolean {
  return limit !== undefined && Math.max(...ours) >= limit;
}

function verdict(row: Row): string {
  if (row.limit !== undefined) return `under ${row.limit} ${row.unit}: ${overLimit(row) ? "missed" : "met"}`;
  if (row.goal === undefined) return "";
  return `${row.goal}×: ${median(ratios(row)) >= row.goal ? "met" : "missed"}`;
}

function cells(row: Row): string[] {
  const { title, unit, samples } = row;
  const values = SIDES.map((side) => {
    if (!samples[side]) return "";
    return samples.upstream ? `${figure(median(samples[side]))} ${unit}` : withSpread(samples[side], ` ${unit}`);
  });
  return [title, ...values, samples.upstream ? withSpread(ratios(row), "×") : "", verdict(row)];
}

/** Markdown, padded so that it also reads well in a terminal. */
export function table(rows: readonly Row[]): string {
  const body = rows.map(cells);
  const widths = HEADINGS.map((heading, at) => Math.max(heading.length, ...body.map((line) => line[at]?.length ?? 0)));
  return [HEADINGS, widths.map((width) => "-".repeat(width)), ...body]
    .map((line) => `| ${line.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join(" | ")} |`)
    .join("\n");
}

export function conditions(nodeVersion: string, loads: readonly number[], seconds: number): string {
  const hardware = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  return [
    `${type()} ${machine()}, ${hardware}. Bun ${Bun.version}; OpenClaw ${UPSTREAM_VERSION} on Node ${nodeVersion}.`,
    `The run took ${Math.round(seconds)} s. Load average: ${figure(loads[0] ?? 0)} before it, ${withSpread(loads, "")} during it.`,
  ].join("\n");
}
