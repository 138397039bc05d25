// The whole check: installs what the tests need, builds, lints, type-checks and tests. Arguments go to `bun test`.
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { installAdvice, installCommand, missingPackages } from "./debian-packages.ts";
import { setupUpstream } from "./setup-upstream.ts";

const ROOT = join(import.meta.dir, "../../..");
/** Much of a test is waiting for another process, so two halves of the suite run side by side, each with its own Gateway. */
const SHARDS = 2;
/** Only a bound on hangs. */
const TEST_TIMEOUT_MS = 120_000;

/** A CLI outside a bundle would start the owner's installed app, so on a Mac the tests get a bundle of their own. */
const BUNDLED = process.platform === "darwin" ? join(ROOT, "dist/for-tests") : undefined;
const BUILD_FLAGS = BUNDLED ? [`--target=darwin-${process.arch}`, `--outdir=${BUNDLED}`] : [];
const TEST_BINARIES = BUNDLED && join(BUNDLED, "OpenClaw.app/Contents/MacOS");

const totals = { passed: 0, failed: 0 };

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
  const chosen = process.argv.slice(2);
  if (chosen.length > 0) return runShard(0, chosen);
  await Promise.all(Array.from({ length: SHARDS }, (_, index) => runShard(index, [`--shard=${index + 1}/${SHARDS}`])));
}

async function runShard(index: number, args: string[]): Promise<void> {
  const report = join(ROOT, ".cache", `junit-${process.pid}-${index}.xml`);
  const options = [`--timeout=${TEST_TIMEOUT_MS}`, "--reporter=junit", `--reporter-outfile=${report}`, ...args];
  const clean = await succeeds([process.execPath, "test", ...options], { ...process.env, TEST_BINARIES });
  const summary =
    /<testsuites [^>]*>/.exec(
      await Bun.file(report)
        .text()
        .catch(() => ""),
    )?.[0] ?? "";
  rmSync(report, { force: true });
  const count = (name: string): number => Number(new RegExp(` ${name}="(\\d+)"`).exec(summary)?.[1] ?? 0);
  const [failures, skipped] = [count("failures"), count("skipped")];
  totals.passed += count("tests") - failures - skipped;
  // A crash, or an error between tests, is in no test's count.
  totals.failed += Math.max(failures, clean ? 0 : 1);
  if (skipped > 0) console.log(`${skipped} skipped${process.env.CI ? ", which counts as failing in CI" : ""}`);
  if (process.env.CI) totals.failed += skipped;
}

await Promise.all([installPackages(), setupUpstream()]);
await step("Biome and tsc", [process.execPath, "run", "check"]);
if (await step("Build", [process.execPath, "run", "build", ...BUILD_FLAGS])) await runTests();
console.log(`\n${totals.passed} passed, ${totals.failed} failed`);
process.exit(totals.failed === 0 ? 0 : 1);
