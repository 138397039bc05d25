// bun run build [--target SYSTEM] [--bytecode] [--debug] [--record-order] [--outdir DIR].
// A macOS target gives OpenClaw.app, any other two binaries.
import { copyFileSync, existsSync, linkSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { icns } from "./packaging/icon.ts";
import { bundleId, infoPlist } from "./packaging/info-plist.ts";
import { setOwnUuid } from "./packaging/mach-o.ts";
import { notices } from "./packaging/notices.ts";
import { ORDERS, orderPath } from "./packaging/order/files.ts";
import { isMac, parseTarget, TARGETS, type Target } from "./packaging/targets.ts";
import { bunRuntime } from "./scripts/bun-runtime.ts";
import { codeOf, messageOf } from "./src/base/failure.ts";

const BINARIES = ["openclaw-mac", "OpenClaw"];

/**
 * Machine code needs no JIT, so it starts sooner and takes less memory. Bun calls it experimental, so its checks against
 * the compiler's own faults are on, and it is used only where the whole test suite has run on it. It cannot cross-compile.
 */
const MACHINE_CODE = { aot: true, aotHarden: ["proof-checks", "bounds-checks"] };
const MACHINE_CODE_TARGET: Target = "linux-x64";
/** What a node uses is laid out together, so that it touches fewer pages. `bun run order` records it anew. */
const ORDER = { aotOrder: ORDERS.map(orderPath) };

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

type Choices = Record<"debug" | "bytecode" | "record-order", boolean>;

/** Gives the source files that went in. */
async function compile(outfile: string, target: Target | undefined, choices: Choices): Promise<string[]> {
  const { debug, bytecode } = choices;
  const order = choices["record-order"] ? { aotRecordOrder: true } : ORDER;
  const here = `${process.platform}-${process.arch}`;
  const foreign = target && target !== here;
  const runtime = foreign && { target: `bun-${target}` as const, executablePath: await bunRuntime(TARGETS[target]) };
  const machineCode = !bytecode && !debug && !foreign && here === MACHINE_CODE_TARGET;
  const { metafile } = await Bun.build({
    entrypoints: ["src/main.ts", "src/service-thread.ts"].map((entry) => join(import.meta.dir, entry)),
    compile: { ...HARDENED, ...runtime, ...(machineCode && { ...MACHINE_CODE, ...order }), outfile },
    define: { GIT_COMMIT: JSON.stringify(commit.slice(0, 12)), DEBUG_BUILD: String(debug) },
    format: "esm",
    splitting: true,
    minify: true,
    bytecode: !machineCode,
    metafile: true,
  });
  return Object.keys(metafile?.inputs ?? {});
}

/** The program tells by its name which binary it is. Each is renamed into place, so one that is running is unharmed. */
async function buildBinaries(directory: string, target: Target | undefined, choices: Choices): Promise<string[]> {
  mkdirSync(directory, { recursive: true });
  const work = mkdtempSync(join(directory, ".build-"));
  try {
    const program = join(work, "program");
    const sources = await compile(program, target, choices);
    for (const name of BINARIES) {
      const draft = join(work, name);
      if (target ? isMac(target) : process.platform === "darwin") {
        copyFileSync(program, draft);
        setOwnUuid(draft, `openclaw-mac:${target ? bundleId(process.env) : "unbundled"}/${name}`);
      } else {
        // As one file, the two share their pages in memory.
        linkSync(program, draft);
      }
      renameSync(draft, join(directory, name));
      console.log(`Built ${join(directory, name)}`);
    }
    return sources;
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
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
  const toggle = { type: "boolean", default: false } as const;
  const { values } = parseArgs({
    options: {
      target: { type: "string" },
      outdir: { type: "string" },
      debug: toggle,
      bytecode: toggle,
      "record-order": toggle,
    },
  });
  const target = values.target === undefined ? undefined : parseTarget(values.target);
  const outdir = resolve(values.outdir ?? join(import.meta.dir, "dist", target ?? ""));
  const app = target && isMac(target) ? join(outdir, "OpenClaw.app") : undefined;
  const text = notices(await buildBinaries(app ? await startBundle(app) : outdir, target, values));
  await Bun.write(join(outdir, "NOTICE"), text);
  if (app) await Bun.write(join(app, "Contents/Resources/NOTICE"), text);
} catch (error) {
  // A compiler error has no code, and Bun prints it best.
  if (!codeOf(error)) throw error;
  console.error(messageOf(error));
  process.exit(1);
}
