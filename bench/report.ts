import { availableParallelism, cpus, machine, totalmem, type } from "node:os";
import { UPSTREAM_VERSION } from "../src/base/version.ts";
import { type Comparison, median, type Row } from "./measure.ts";

const HEADINGS = ["Measure", "Ours", "Upstream", "Floor", "Times better than upstream", "Goal"];
const COMPARISON_HEADINGS = ["Measure", "Ours", "Beside", "Ratio", "Goal"];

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

export function overLimit({ limit, samples: { ours = [], alone = [] } }: Row): boolean {
  return limit !== undefined && Math.max(...ours, ...alone) >= limit;
}

function verdict(row: Row): string {
  if (row.limit !== undefined) return `under ${row.limit} ${row.unit}: ${overLimit(row) ? "missed" : "met"}`;
  if (row.goal === undefined) return "";
  return `${row.goal}×: ${median(ratios(row)) >= row.goal ? "met" : "missed"}`;
}

/** The app alone gets a line of its own, beside the same upstream. */
function withAlone(row: Row): Row[] {
  const { title, samples, goal, goalAlone = goal } = row;
  if (!samples.alone) return [row];
  const { alone, ...others } = samples;
  return [
    { ...row, samples: others },
    { ...row, title: `${title}: app alone`, goal: goalAlone, samples: { ...others, ours: alone } },
  ];
}

function cells(row: Row): string[] {
  const { title, unit, samples } = row;
  const values = (["ours", "upstream", "floor"] as const).map((side) => {
    if (!samples[side]) return "";
    return samples.upstream ? `${figure(median(samples[side]))} ${unit}` : withSpread(samples[side], ` ${unit}`);
  });
  return [title, ...values, samples.upstream ? withSpread(ratios(row), "×") : "", verdict(row)];
}

function comparisonCells({ title, unit, ours, baseline, atMost }: Comparison): string[] {
  const judged = baseline ? ours.map((value, round) => value / (baseline.values[round] ?? Number.NaN)) : ours;
  const goal = `at most ${atMost}${baseline ? "×" : ` ${unit}`}: ${median(judged) <= atMost ? "met" : "missed"}`;
  if (!baseline) return [title, withSpread(ours, ` ${unit}`), "", "", goal];
  const theirs = `${baseline.name}: ${figure(median(baseline.values))} ${unit}`;
  return [title, `${figure(median(ours))} ${unit}`, theirs, withSpread(judged, "×"), goal];
}

/** Markdown, padded so that it also reads well in a terminal. */
function table(headings: string[], body: string[][]): string {
  if (body.length === 0) return "";
  const widths = headings.map((heading, at) => Math.max(heading.length, ...body.map((line) => line[at]?.length ?? 0)));
  const lines = [headings, widths.map((width) => "-".repeat(width)), ...body];
  return `${lines.map((line) => `| ${line.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join(" | ")} |`).join("\n")}\n\n`;
}

export function tables(results: readonly (Row | Comparison)[]): string {
  const [rows, comparisons] = [results.filter((row) => "samples" in row), results.filter((row) => "ours" in row)];
  return (
    table(HEADINGS, rows.flatMap(withAlone).map(cells)) + table(COMPARISON_HEADINGS, comparisons.map(comparisonCells))
  );
}

export function conditions(nodeVersion: string, loads: readonly number[], seconds: number): string {
  const hardware = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  return [
    `${type()} ${machine()}, ${hardware}. Bun ${Bun.version}; OpenClaw ${UPSTREAM_VERSION} on Node ${nodeVersion}.`,
    `The run took ${Math.round(seconds)} s. Load average: ${figure(loads[0] ?? 0)} before it, ${withSpread(loads, "")} during it.`,
  ].join("\n");
}
