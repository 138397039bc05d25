import { join } from "node:path";
import { Failure } from "../../../src/base/failure.ts";

/** `bun run build`, silent unless it fails. Each binary is renamed into place, so one that is running is unharmed. */
export async function buildProduct(): Promise<void> {
  const cwd = join(import.meta.dir, "../../..");
  const build = Bun.spawn([process.execPath, "build.ts"], { cwd, stdout: "ignore", stderr: "pipe" });
  const [stderr, exitCode] = await Promise.all([build.stderr.text(), build.exited]);
  if (exitCode !== 0) throw new Failure("build_failed", `The build failed:\n${stderr}`);
}
