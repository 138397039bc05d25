// Starts run.ts with a clock and, as root, mounts of its own, so that neither the real disk nor the real clock is touched.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../src/base/failure.ts";
import { spawnSupervised } from "../src/process/supervisor.ts";
import { installCommand, missingPackages } from "../test/support/harness/debian-packages.ts";
import { binaryPath } from "../test/support/harness/product.ts";
import { setupUpstream } from "../test/support/harness/setup-upstream.ts";
import { removeScratch, scratchDir } from "../test/support/scratch.ts";
import { clockEnvironment } from "./clock.ts";
import { CAN_MOUNT, diskBytes, PROGRAMS, readOptions } from "./options.ts";

/** libfaketime leaves files in /dev/shm when a process is killed. */
const MOUNT_THEN_RUN =
  'mount -t tmpfs -o size="$2",mode=0700 soak "$1" && mount -t tmpfs soak /dev/shm && shift 2 && exec env "$@"';

async function main(args: string[]): Promise<number> {
  const options = readOptions(args);
  if (process.platform !== "linux") throw new Error("The soak needs Linux.");
  const missing = missingPackages(PROGRAMS);
  if (missing.length > 0) throw new Error(`First run: sudo ${installCommand(missing).join(" ")}`);
  binaryPath("OpenClaw");
  if (!options.requests) await setupUpstream();

  const dir = scratchDir();
  const home = join(dir, "home");
  mkdirSync(home, { mode: 0o700 });
  writeFileSync(join(dir, "clock"), "+0");
  const clock = Object.entries(clockEnvironment(dir)).map(([name, value]) => `${name}=${value}`);
  const launcher = CAN_MOUNT
    ? ["unshare", "--mount", "sh", "-c", MOUNT_THEN_RUN, "soak", home, String(diskBytes(options))]
    : ["env"];
  if (!CAN_MOUNT) console.log("The full disk is left out: mounting a small one needs root.");
  const run = [...clock, process.execPath, join(import.meta.dir, "run.ts"), dir, ...args];
  const argv = [...launcher, ...run];
  const child = spawnSupervised(argv, { env: process.env, stdout: "inherit", stderr: "inherit", graceMs: 5000 });
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => void child.stop());
  return (await child.exited).exitCode ?? 1;
}

const exitCode = await main(process.argv.slice(2)).catch((error: unknown) => {
  console.error(messageOf(error));
  return 2;
});
removeScratch();
process.exit(exitCode);
