import { binaryPath, Product, Running } from "../../test/support/harness/product.ts";
import { scratchDir } from "../../test/support/scratch.ts";
import type { Measure, Row } from "../measure.ts";
import { HAS_PROC, megabytes } from "../proc.ts";

const BYTES = 500_000_000;
const FLOOD = `sh -c 'yes a line of output | head -c ${BYTES}'`;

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

const flood: Measure = async () => {
  if (!HAS_PROC) return [];
  return [
    await row("capped", `"$0" exec --json -- ${FLOOD}`, "... (truncated)"),
    await row("streamed", `"$0" exec -- ${FLOOD} | wc -c`, String(BYTES)),
  ];
};

export default flood;
