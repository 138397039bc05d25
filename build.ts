// bun run build [--target SYSTEM] [--debug] [--outdir DIR]. A macOS target gives OpenClaw.app, any other two binaries.
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { icns } from "./packaging/icon.ts";
import { bundleId, infoPlist } from "./packaging/info-plist.ts";
import { setOwnUuid } from "./packaging/mach-o.ts";
import { notices } from "./packaging/notices.ts";
import { isMac, parseTarget, TARGETS, type Target } from "./packaging/targets.ts";
import { bunRuntime } from "./scripts/bun-runtime.ts";
import { codeOf, messageOf } from "./src/base/failure.ts";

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

// A package has no git history, and its build says "unknown". There git could find a repository further up, as
// Homebrew's, and on a Mac without the developer tools it would offer to install them.
const isCheckout = existsSync(join(import.meta.dir, ".git"));
const git = isCheckout
  ? await Bun.$`git --git-dir=.git rev-parse HEAD`
      .cwd(import.meta.dir)
      .nothrow()
      .text()
  : "";
const commit = git.trim() || "unknown";

/** Gives the source files that went in. */
async function compile(directory: string, target: Target | undefined, debug: boolean): Promise<string[]> {
  const foreign = target && target !== `${process.platform}-${process.arch}`;
  const runtime = foreign && { target: `bun-${target}` as const, executablePath: await bunRuntime(TARGETS[target]) };
  const sources: string[] = [];
  for (const name of BINARIES) {
    const { metafile } = await Bun.build({
      entrypoints: ["src/main.ts", "src/service-thread.ts"].map((entry) => join(import.meta.dir, entry)),
      compile: { ...HARDENED, ...runtime, outfile: join(directory, name) },
      define: {
        BINARY: JSON.stringify(name),
        GIT_COMMIT: JSON.stringify(commit.slice(0, 12)),
        DEBUG_BUILD: String(debug),
      },
      format: "esm",
      splitting: true,
      minify: true,
      bytecode: true,
      metafile: true,
    });
    if (target ? isMac(target) : process.platform === "darwin")
      setOwnUuid(join(directory, name), `openclaw-mac:${target ? bundleId(process.env) : "unbundled"}/${name}`);
    sources.push(...Object.keys(metafile?.inputs ?? {}));
    console.log(`Built ${join(directory, name)}`);
  }
  return sources;
}

/** Writes all of the bundle but its binaries, and gives the folder for those. */
async function startBundle(app: string): Promise<string> {
  const info = infoPlist(process.env, commit);
  // An earlier signature would not match.
  rmSync(app, { recursive: true, force: true });
  mkdirSync(join(app, "Contents/MacOS"), { recursive: true });
  await Bun.write(join(app, "Contents/Info.plist"), info);
  await Bun.write(join(app, "Contents/Resources/OpenClaw.icns"), icns());
  return join(app, "Contents/MacOS");
}

try {
  const { values } = parseArgs({
    options: { target: { type: "string" }, outdir: { type: "string" }, debug: { type: "boolean", default: false } },
  });
  const target = values.target === undefined ? undefined : parseTarget(values.target);
  const outdir = resolve(values.outdir ?? join(import.meta.dir, "dist", target ?? ""));
  const app = target && isMac(target) ? join(outdir, "OpenClaw.app") : undefined;
  const text = notices(await compile(app ? await startBundle(app) : outdir, target, values.debug));
  await Bun.write(join(outdir, "NOTICE"), text);
  if (app) await Bun.write(join(app, "Contents/Resources/NOTICE"), text);
} catch (error) {
  // A compiler error has no code, and Bun prints it best.
  if (!codeOf(error)) throw error;
  console.error(messageOf(error));
  process.exit(1);
}
