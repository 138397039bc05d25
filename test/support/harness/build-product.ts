import { statSync } from "node:fs";
import { join } from "node:path";

const ROOT = join(import.meta.dir, "../../..");
/** With the folders, since only a folder's time shows that a file has gone. */
const SOURCES = ["{build.ts,bun.lock,package.json,src}", "src/**", "packaging/**"];

/** `bun run build`, silent unless it fails. Each binary is renamed into place, so one that is running is unharmed. */
export async function buildProduct(): Promise<void> {
  const build = Bun.spawn([process.execPath, "build.ts"], { cwd: ROOT, stdout: "ignore", stderr: "pipe" });
  const [stderr, exitCode] = await Promise.all([build.stderr.text(), build.exited]);
  if (exitCode !== 0) throw new Error(`The build failed:\n${stderr}`);
}

/** Builds unless the binaries are newer than all their sources. */
export async function buildIfStale(): Promise<void> {
  const timeOf = (path: string): number => statSync(join(ROOT, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const built = Math.min(timeOf("dist/OpenClaw"), timeOf("dist/openclaw-mac"));
  const sources = SOURCES.flatMap((pattern) => [...new Bun.Glob(pattern).scanSync({ cwd: ROOT, onlyFiles: false })]);
  if (sources.some((path) => timeOf(path) >= built)) await buildProduct();
}
