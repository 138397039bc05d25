// The whole check: installs what the tests need, builds, lints, type-checks and tests. `--quick` leaves out all that is
// slow, `--update-timings` records how long each file takes, and any other arguments go to `bun test`.
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { installAdvice, installCommand, missingPackages } from "./debian-packages.ts";
import { setupUpstream } from "./setup-upstream.ts";

const ROOT = join(import.meta.dir, "../../..");
/** Much of a test is waiting for another process, so parts of the suite run side by side, each with its own Gateway. */
const SHARDS = 3;
/** By these the parts are made equally long. A file that is not listed still runs. */
const TIMINGS = join(ROOT, "test/data/timings.json");
/** The verdict, the sockets, the sandbox's places, undo and the owner's commands. None needs a Gateway or a display. */
const QUICK = [
  ...["base/", "shell/", "exec/vectors/", "exec/confinement", "ipc/", "undo/", "layers", "docs"],
  ...[
    "policy/rules/matching",
    "policy/rules/options",
    "policy/verdicts",
    "policy/shell-text",
    "confine/places",
    "confine/sandbox/work",
  ],
  ...["cli/grammar", "cli/owner/exec.", "cli/owner/policy", "cli/owner/rules", "state/audit/audit"],
].map((start) => `test/${start}`);
/** Only a bound on hangs. */
const TEST_TIMEOUT_MS = 120_000;
const CAUSE_CHARACTERS = 2000;

const given = process.argv.slice(2);
const [quick, updateTimings] = [given[0] === "--quick", given[0] === "--update-timings"];
const { flags: BUILD_FLAGS, binaries: TEST_BINARIES } = buildForTests();
const totals = { passed: 0, failed: 0 };
/** Printed again at the end, since a log of CI may keep only its last lines. */
const causes: string[] = [];

function buildForTests(): { flags: string[]; binaries?: string } {
  const outdir = join(ROOT, "dist/for-tests");
  // A CLI outside a bundle would start the owner's installed app, so on a Mac the tests get a bundle of their own.
  if (process.platform === "darwin") {
    const flags = [`--target=darwin-${process.arch}`, `--outdir=${outdir}`];
    return { flags, binaries: join(outdir, "OpenClaw.app/Contents/MacOS") };
  }
  // Machine code takes ten times as long to compile.
  return quick ? { flags: ["--bytecode", `--outdir=${outdir}`], binaries: outdir } : { flags: [] };
}

async function succeeds(argv: string[], env = process.env): Promise<boolean> {
  return (await Bun.spawn(argv, { cwd: ROOT, env, stdio: ["ignore", "inherit", "inherit"] }).exited) === 0;
}

async function step(name: string, argv: string[]): Promise<boolean> {
  console.log(`\n== ${name}`);
  const passed = await succeeds(argv);
  if (!passed) totals.failed++;
  return passed;
}

async function installPackages(): Promise<void> {
  const missing = missingPackages();
  if (missing.length === 0) return;
  const install = installCommand(missing);
  if (process.geteuid?.() === 0 && Bun.which("apt-get")) {
    const env = { ...process.env, DEBIAN_FRONTEND: "noninteractive" };
    console.log(`Installing ${missing.join(" ")}`);
    await succeeds(["apt-get", "update", "-qq"], env);
    if (await succeeds([...install, "-qq", "-o", "Dpkg::Use-Pty=0"], env)) return;
  }
  console.log(`Some tests will be skipped. To run them all: ${installAdvice(missing)}`);
}

async function runTests(): Promise<void> {
  console.log("\n== Tests");
  mkdirSync(join(ROOT, ".cache"), { recursive: true });
  if (given.length > 0 && !quick && !updateTimings) return runShard(0, given);
  const measured = (index: number): string => join(ROOT, ".cache", `timings-${index}.json`);
  const shards = Array.from({ length: SHARDS }, (_, index) => index);
  await Promise.all(
    shards.map((index) => {
      const recording = updateTimings ? ["--update-timings", `--timings=${measured(index)}`] : [];
      return runShard(index, [
        `--shard=${index + 1}/${SHARDS}`,
        ...recording,
        `--timings=${TIMINGS}`,
        ...(quick ? QUICK : []),
      ]);
    }),
  );
  if (!updateTimings) return;
  const parts = await Promise.all(shards.map((index) => Bun.file(measured(index)).json()));
  for (const index of shards) rmSync(measured(index));
  const files = Object.fromEntries(parts.flatMap((part) => Object.entries(part.files)).sort());
  await Bun.write(TIMINGS, `${JSON.stringify({ version: 1, files }, null, 2)}\n`);
}

async function runShard(index: number, args: string[]): Promise<void> {
  const report = join(ROOT, ".cache", `junit-${process.pid}-${index}.xml`);
  const options = [`--timeout=${TEST_TIMEOUT_MS}`, "--reporter=junit", `--reporter-outfile=${report}`, ...args];
  const clean = await succeeds([process.execPath, "test", ...options], { ...process.env, TEST_BINARIES });
  const xml = await Bun.file(report)
    .text()
    .catch(() => "");
  const summary = /<testsuites [^>]*>/.exec(xml)?.[0] ?? "";
  rmSync(report, { force: true });
  const count = (name: string): number => Number(new RegExp(` ${name}="(\\d+)"`).exec(summary)?.[1] ?? 0);
  const [failures, skipped] = [count("failures"), count("skipped")];
  totals.passed += count("tests") - failures - skipped;
  // A crash, or an error between tests, is in no test's count.
  totals.failed += Math.max(failures, clean ? 0 : 1);
  if (skipped > 0) console.log(`${skipped} skipped${process.env.CI ? ", which counts as failing in CI" : ""}`);
  if (process.env.CI) totals.failed += skipped;
  if (failures > 0) causes.push(...causesIn(Bun.XML.parse(xml, { compact: false })));
}

function causesIn({ name, attributes, children }: Bun.XML.Node): string[] {
  const elements = children.filter((child) => typeof child === "object" && "name" in child);
  const failure = name === "testcase" && elements.find((element) => element.name === "failure");
  if (!failure) return elements.flatMap(causesIn);
  const cause = failure.children.join("") || failure.attributes.message;
  return [`\n${attributes.file}:${attributes.line}: ${attributes.name}\n${cause?.slice(0, CAUSE_CHARACTERS)}`];
}

if (!quick) await Promise.all([installPackages(), setupUpstream()]);
const checked = step("Biome and tsc", [process.execPath, "run", "check"]);
const built = await step("Build", [process.execPath, "build.ts", ...BUILD_FLAGS]);
await checked;
if (built) await runTests();
if (causes.length > 0) console.log(["\n== Failures", ...causes].join("\n"));
console.log(`\n${totals.passed} passed, ${totals.failed} failed`);
process.exit(totals.failed === 0 ? 0 : 1);
