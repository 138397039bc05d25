import { join } from "node:path";

const BINARIES = ["openclaw-mac", "OpenClaw"];

/**
 * A signed binary must not be usable to run other code with its permissions. `trim` closes BUN_BE_BUN, the strict
 * flag closes --preload and the inspector, and the autoload switches close a bunfig.toml or .env in the directory.
 */
const HARDENED = {
  trim: true,
  execArgv: ["--disallow-code-generation-from-strings=strict"],
  autoloadDotenv: false,
  autoloadBunfig: false,
};

// A tarball has no git history, and its build says "unknown".
const commit =
  (
    await Bun.$`git rev-parse --short=12 HEAD`
      .cwd(import.meta.dir)
      .nothrow()
      .text()
  ).trim() || "unknown";

for (const name of BINARIES) {
  await Bun.build({
    entrypoints: [join(import.meta.dir, "src/main.ts")],
    compile: { ...HARDENED, outfile: join(import.meta.dir, "dist", name) },
    define: { BINARY: JSON.stringify(name), GIT_COMMIT: JSON.stringify(commit) },
    format: "esm",
    splitting: true,
    minify: true,
    bytecode: true,
  });
  console.log(`Built dist/${name}`);
}
