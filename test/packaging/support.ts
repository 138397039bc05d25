import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { Running } from "../support/harness/product.ts";
import { scratchDir } from "../support/scratch.ts";

export const ROOT = join(import.meta.dir, "../..");

export function run(argv: string[], { cwd = ROOT, env = {} } = {}) {
  return new Running(argv, { cwd, env: { ...process.env, ...env } }).finished();
}

/** What a program prints, once it has succeeded. */
export async function output(argv: string[], options = {}): Promise<string> {
  const { exitCode, stdout, stderr } = await run(argv, options);
  if (exitCode !== 0) throw new Error(`${argv.join(" ")} exited with ${exitCode}:\n${stdout}${stderr}`);
  return stdout;
}

/** Python's parser, which shares nothing with our writer. */
export async function readPlist(path: string) {
  const script = "import json, plistlib, sys; print(json.dumps(plistlib.load(open(sys.argv[1], 'rb'))))";
  return JSON.parse(await output(["python3", "-c", script, path]));
}

/** The sources, with a dist/ of their own. The path has a space, as many on a Mac do. */
export function copyCheckout({ dependencies = true } = {}): string {
  const copy = join(scratchDir(), "my checkout");
  const names = [
    "LICENSE",
    "build.ts",
    "bun.lock",
    "package.json",
    "tsconfig.json",
    "bin",
    "packaging",
    "scripts",
    "src",
  ];
  for (const name of names) cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  if (dependencies) for (const name of ["node_modules", ".cache"]) symlinkSync(join(ROOT, name), join(copy, name));
  return copy;
}
