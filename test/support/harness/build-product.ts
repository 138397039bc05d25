import { join } from "node:path";

/** `bun run build`, silent unless it fails. Each binary is renamed into place, so one that is running is unharmed. */
export async function buildProduct(): Promise<void> {
  const cwd = join(import.meta.dir, "../../..");
  const build = Bun.spawn([process.execPath, "build.ts"], { cwd, stdout: "ignore", stderr: "pipe" });
  const [stderr, exitCode] = await Promise.all([build.stderr.text(), build.exited]);
  if (exitCode !== 0) throw new Error(`The build failed:\n${stderr}`);
}
