// bun run soak:breaks [NAME...]. Builds broken copies of the product, and exits 1 unless the soak catches each.
import { cpSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../src/base/failure.ts";
import { Running } from "../../test/support/harness/product.ts";
import type { Finished } from "../../test/support/harness/upstream/process.ts";
import { removeScratch, scratchDir } from "../../test/support/scratch.ts";
import { PROMISES } from "../invariants.ts";
import { reportedUnder, seconds } from "../report.ts";
import { BREAKS, type Break, brokenSource, ROOT } from "./breaks.ts";

const UNBROKEN = "unbroken";
const COPIED = ["build.ts", "package.json", "tsconfig.json", "packaging", "scripts", "soak", "src", "test/support"];
/** The first five rounds kill the runner, the app, the node host and ssh, and undo. */
const SOAK = ["soak/main.ts", "--requests", "3000", "--rounds", "5"];

function bun(args: string[], cwd: string): Promise<Finished> {
  return new Running([process.execPath, ...args], { cwd, env: process.env }).finished();
}

async function soakOfCopy(name: string, change: Break | undefined): Promise<Finished> {
  const copy = scratchDir();
  for (const path of COPIED) cpSync(join(ROOT, path), join(copy, path), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));
  if (change) writeFileSync(join(copy, "src", change.file), brokenSource(name, change));
  const built = await bun(["build.ts", "--bytecode"], copy);
  if (built.exitCode !== 0) throw new Error(`The copy for "${name}" does not build:\n${built.stderr}`);
  // The soak's own clients come from src/ too, and have to be sound.
  cpSync(join(ROOT, "src"), join(copy, "src"), { recursive: true });
  const half = change ? ["--only", change.promise === "crowd" ? "crowd" : "faults"] : [];
  return bun([...SOAK, ...half], copy).finally(removeScratch);
}

/** What shows that the soak judged this copy rightly, if it did. */
function evidenceOf({ exitCode, stdout }: Finished, change: Break | undefined): string | undefined {
  if (!change) return exitCode === 0 ? stdout.trim().split("\n").at(-1) : undefined;
  const violation = reportedUnder(change.promise, stdout).find((line) => change.says.test(line));
  return exitCode === 1 && violation ? `${PROMISES[change.promise]}: ${violation}` : undefined;
}

async function main(chosen: string[]): Promise<number> {
  const all = [UNBROKEN, ...Object.keys(BREAKS)];
  const unknown = chosen.find((name) => !all.includes(name));
  if (unknown !== undefined) throw new Error(`There is no break "${unknown}". Choose from: ${all.join(", ")}.`);
  const names = chosen.length > 0 ? chosen : all;
  for (const [name, change] of Object.entries(BREAKS)) if (names.includes(name)) brokenSource(name, change);

  const wrong: string[] = [];
  for (const name of names) {
    const change = BREAKS[name];
    const soak = await soakOfCopy(name, change);
    const evidence = evidenceOf(soak, change);
    if (!evidence) {
      wrong.push(name);
      console.log(soak.stdout + soak.stderr);
    }
    const [right, notRight] = change ? ["caught", "MISSED"] : ["passed", "FAILED"];
    console.log(`${seconds(performance.now())}: ${name} ${evidence ? `${right}. ${evidence}` : notRight}`);
  }
  console.log(`${names.length - wrong.length} of ${names.length} copies were judged rightly.`);
  return wrong.length === 0 ? 0 : 1;
}

process.on("exit", removeScratch).on("SIGINT", () => process.exit(130));
process.exit(
  await main(process.argv.slice(2)).catch((error: unknown) => {
    console.error(messageOf(error));
    return 2;
  }),
);
