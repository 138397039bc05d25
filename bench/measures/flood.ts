import { TRUNCATION_MARK } from "../../src/process/capture.ts";
import { binaryPath, Product, Running } from "../../test/support/harness/product.ts";
import { scratchDir } from "../../test/support/scratch.ts";
import type { Measure, Row, Samples } from "../measure.ts";
import { startPair } from "../pair.ts";
import { HAS_PROC, megabytes, sum, tree } from "../proc.ts";

const BYTES = 500_000_000;
const FLOOD = `sh -c 'yes a line of output | head -c ${BYTES}'`;
/** The peak depends on when the collector runs, so one round proves little. */
const CROWD_ROUNDS = 5;

type Peaks = Record<"app" | "all", number>;

/** The peak of a new app while `script` runs, with `openclaw-mac` as its $0. */
async function peakMegabytes(script: string, expected: string): Promise<number> {
  await using product = new Product(scratchDir());
  const app = await product.startApp();
  const caller = new Running(["/bin/sh", "-c", script, binaryPath("openclaw-mac")], { env: product.env });
  const { stdout, stderr } = await caller.finished();
  if (!stdout.includes(expected)) throw new Error(`${script} did not print ${expected}: ${stderr}`);
  return megabytes(app.pid, "VmHWM");
}

async function row(how: string, script: string, expected: string): Promise<Row> {
  const ours: number[] = [];
  while (ours.length < 3) ours.push(await peakMegabytes(script, expected));
  return { title: `App's peak RSS, 500 MB of output ${how}`, unit: "MB", limit: 150, samples: { ours } };
}

/** Every command must be served, with all that is kept of both streams. */
async function crowdPeaks(side: "ours" | "alone", print: string): Promise<Peaks> {
  await using pair = await startPair(side);
  const results = await Promise.all(
    Array.from({ length: 40 }, () => pair.run(["/bin/sh", "-c", `${print}; ${print} >&2`])),
  );
  if (!results.every(({ stdout, stderr }) => [stdout, stderr].every((text) => text.includes(TRUNCATION_MARK))))
    throw new Error("A command's output was lost.");
  const peakOf = (pid: number): number => megabytes(pid, "VmHWM");
  return { app: sum(pair.pids.slice(0, 1), peakOf), all: sum(tree(pair.pids), peakOf) };
}

async function crowd(device: "urandom" | "zero"): Promise<Row[]> {
  const [app, all]: [Samples, Samples] = [{}, {}];
  for (const side of ["ours", "alone"] as const) {
    const peaks: Peaks[] = [];
    while (peaks.length < CROWD_ROUNDS) peaks.push(await crowdPeaks(side, `head -c 3000000 /dev/${device}`));
    app[side] = peaks.map((peak) => peak.app);
    all[side] = peaks.map((peak) => peak.all);
  }
  return [
    { title: `App's peak RSS, 40 commands that print 6 MB of /dev/${device}`, unit: "MB", limit: 268, samples: app },
    { title: "The sum of all our processes' peaks in that", unit: "MB", samples: all },
  ];
}

const flood: Measure = async () => {
  if (!HAS_PROC) return [];
  return [
    await row("capped", `"$0" exec --json -- ${FLOOD}`, "... (truncated)"),
    await row("streamed", `"$0" exec -- ${FLOOD} | wc -c`, String(BYTES)),
    ...(await crowd("urandom")),
    ...(await crowd("zero")),
  ];
};

export default flood;
