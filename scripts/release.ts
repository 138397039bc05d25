// bun run release --base-url URL [--target T]... [--outdir DIR]: archives, their checksums, a formula and a cask.
import { copyFileSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { type Archive, cask, formula } from "../packaging/homebrew.ts";
import { isMac, parseTarget, TARGETS, type Target } from "../packaging/targets.ts";
import { Failure, messageOf } from "../src/base/failure.ts";
import { VERSION } from "../src/base/version.ts";
import { run } from "./install-once.ts";

const ROOT = join(import.meta.dir, "..");

const archiveName = (target: Target): string => `openclaw-mac-${VERSION}-${target}.tar.gz`;

function parseBase(text = ""): string {
  const url = URL.parse(text.trim());
  if (url && ["https:", "file:"].includes(url.protocol) && !/[?#]/.test(url.href) && !url.username && !url.password)
    return url.href.replace(/\/*$/, "/");
  throw new Failure(
    "usage",
    "Give --base-url: the plain https: or file: URL of the folder that will hold the archives.",
  );
}

/** Credentials that cannot be used are an error, since whoever set them expects a notarised app. */
async function seal(app: string, archive: string): Promise<void> {
  const notarises = Object.entries(process.env).some(([name, value]) => name.startsWith("NOTARYTOOL_") && value);
  if (!Bun.which("codesign")) {
    if (notarises) throw new Failure("usage", "Only a Mac can notarise. Release there, or unset NOTARYTOOL_*.");
    return console.error(`${archive} is not signed. Release on a Mac to sign it.`);
  }
  await Bun.$`${ROOT}/scripts/codesign-mac-app.sh ${app}`;
  if (notarises) await Bun.$`${ROOT}/scripts/notarize-mac-app.sh ${app}`;
  else console.error(`${archive} is not notarised. See scripts/notarize-mac-app.sh --help.`);
}

async function pack(target: Target, outdir: string, base: string): Promise<Archive> {
  const stage = mkdtempSync(join(tmpdir(), "openclaw-release-"));
  const path = join(outdir, archiveName(target));
  try {
    await run([process.execPath, "build.ts", "--target", target, "--outdir", stage], ROOT);
    if (isMac(target)) await seal(join(stage, "OpenClaw.app"), archiveName(target));
    // With a second entry at the top, Homebrew also stays out of the .app when it unpacks.
    copyFileSync(join(ROOT, "LICENSE"), join(stage, "LICENSE"));
    // The variable keeps macOS's tar from adding ._ files, which would break the seal.
    await run(["tar", "-czf", path, ...readdirSync(stage).sort()], stage, { ...process.env, COPYFILE_DISABLE: "1" });
  } finally {
    rmSync(stage, { recursive: true });
  }
  return { target, url: base + archiveName(target), sha256: Bun.SHA256.hash(await Bun.file(path).bytes(), "hex") };
}

async function release(): Promise<void> {
  const { values } = parseArgs({
    options: {
      "base-url": { type: "string" },
      target: { type: "string", multiple: true, default: Object.keys(TARGETS) },
      outdir: { type: "string", default: join(ROOT, "dist/release") },
    },
  });
  const base = parseBase(values["base-url"]);
  const targets = [...new Set(values.target.map(parseTarget))];
  const outdir = resolve(values.outdir);
  mkdirSync(outdir, { recursive: true });
  const archives = await Promise.all(targets.map((target) => pack(target, outdir, base)));
  const sums = archives.map(({ target, sha256 }) => `${sha256}  ${archiveName(target)}\n`);
  await Bun.write(join(outdir, "SHA256SUMS"), sums.join(""));
  await Bun.write(join(outdir, "Formula/openclaw-mac.rb"), formula(archives));
  if (targets.some(isMac)) await Bun.write(join(outdir, "Casks/openclaw-mac-app.rb"), cask(archives));
  console.log(`Released ${targets.join(", ")} into ${outdir}`);
}

await release().catch((error: unknown) => {
  console.error(messageOf(error));
  process.exit(1);
});
