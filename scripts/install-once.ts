// Installs what the build and the tests need into .cache/.
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { codeOf, Failure } from "../src/base/failure.ts";

export const CACHE_DIR = join(import.meta.dir, "../.cache/upstream");

/** The link to a directory is made last, so an interrupted install never looks finished and two at once cannot mix. */
export async function installOnce(name: string, fill: (dir: string) => Promise<void>): Promise<string> {
  const link = join(CACHE_DIR, name);
  if (existsSync(link)) return realpathSync(link);
  console.error(`Installing ${name} into .cache/ (first run only)`);
  mkdirSync(CACHE_DIR, { recursive: true });
  const dir = realpathSync(mkdtempSync(`${link}.`));
  try {
    await fill(dir);
    if (!existsSync(link)) rmSync(link, { force: true }); // Its directory may have been deleted by hand.
    symlinkSync(basename(dir), link);
  } catch (error) {
    rmSync(dir, { recursive: true, force: true });
    if (codeOf(error) !== "EEXIST") throw error;
  }
  return realpathSync(link);
}

export async function installPackage(dir: string, name: string, version: string, flags: string[] = []): Promise<void> {
  writeFileSync(join(dir, "package.json"), JSON.stringify({ private: true, dependencies: { [name]: version } }));
  await run([process.execPath, "install", "--ignore-scripts", ...flags], dir);
}

export async function run(argv: string[], cwd: string, env = process.env): Promise<void> {
  const child = Bun.spawn(argv, { cwd, env, stdout: "ignore", stderr: "pipe" });
  const [stderr, exitCode] = await Promise.all([child.stderr.text(), child.exited]);
  if (exitCode !== 0) throw new Failure("operation_failed", `${argv.join(" ")} exited with ${exitCode}:\n${stderr}`);
}
