// `bun run bench [NAME...]`. Progress goes to stderr and Markdown to stdout; `--write` also puts it in the manual.
import { loadavg } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { Failure, messageOf } from "../src/base/failure.ts";
import { stopSignal } from "../src/cli/signals.ts";
import { buildProduct } from "../test/support/harness/build-product.ts";
import { setupUpstream } from "../test/support/harness/setup-upstream.ts";
import { removeScratch } from "../test/support/scratch.ts";
import { Lab } from "./lab.ts";
import type { Comparison, Row } from "./measure.ts";
import { MEASURES } from "./measures.ts";
import { conditions, overLimit, tables } from "./report.ts";

const PAGE = Bun.file(join(import.meta.dir, "../docs/performance.md"));
const FIGURES = /(?<=<!-- figures -->\n).*(?=<!-- end of figures -->)/s;

async function measure(lab: Lab, names: readonly string[]): Promise<(Row | Comparison)[]> {
  const rows: (Row | Comparison)[] = [];
  for (const [name, load] of Object.entries(MEASURES)) {
    if (names.length > 0 && !names.includes(name)) continue;
    console.error(`Measuring ${name}`);
    const measured = await (await load()).default(lab);
    if (measured.length === 0) console.error(`${name} cannot be measured on this system.`);
    rows.push(...measured);
  }
  return rows;
}

async function bench(): Promise<number> {
  const { values, positionals: names } = parseArgs({ options: { write: { type: "boolean" } }, allowPositionals: true });
  const unknown = names.find((name) => !Object.hasOwn(MEASURES, name));
  if (unknown) throw new Failure("usage", `No measure is named ${unknown}. Use ${Object.keys(MEASURES).join(", ")}.`);
  if (values.write && names.length > 0) throw new Failure("usage", "--write replaces all figures, so name no measure.");

  const loads = loadavg().slice(0, 1);
  const { node } = await setupUpstream();
  await buildProduct();
  const started = performance.now();
  setInterval(() => loads.push(...loadavg().slice(0, 1)), 5000);
  const stop = stopSignal();
  const stopped = new Promise<never>((_, reject) => stop.addEventListener("abort", () => reject(stop.reason)));
  await using lab = new Lab();
  const rows = await Promise.race([measure(lab, names), stopped]);

  const nodeVersion = Bun.spawnSync([node, "-p", "process.versions.node"]).stdout.toString().trim();
  const report = `\n${tables(rows)}${conditions(nodeVersion, loads, (performance.now() - started) / 1000)}\n`;
  console.log(report);
  if (values.write) await PAGE.write((await PAGE.text()).replace(FIGURES, () => `${report}\n`));
  return rows.some((row) => "samples" in row && overLimit(row)) ? 1 : 0;
}

const status = await bench().catch((error: unknown) => {
  console.error(messageOf(error));
  return 1;
});
removeScratch();
process.exit(status);
