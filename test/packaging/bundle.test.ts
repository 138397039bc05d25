import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { VERSION } from "../../src/base/version.ts";
import { describeWith } from "../support/programs.ts";
import { scratchDir } from "../support/scratch.ts";
import { copyCheckout, output, readPlist, run } from "./support.ts";

const LC_UUID = 0x1b;
const LC_CODE_SIGNATURE = 0x1d;
const LC_BUILD_VERSION = 0x32;
const MH_EXECUTE = 2;

/** The same in every release, or users would have to allow the local network again. */
const UUIDS = {
  "darwin-arm64": { OpenClaw: "7f5bf7f6815e540dabb8ccb9e0725615", "openclaw-mac": "45ae4209d98d5a8d88a9add116d7bad0" },
  "darwin-x64": { OpenClaw: "42a9c9cb3baa5a43a2ec6d68cf08797e", "openclaw-mac": "54a447eb0991585baba628707f5e899e" },
};

function loadCommand(file: Buffer, type: number): number {
  let at = 32;
  while (file.readUInt32LE(at) !== type) at += file.readUInt32LE(at + 4);
  return at;
}

/** As the kernel checks it: the signature holds the SHA-256 of every page before it. */
function wrongPages(file: Buffer): number[] {
  const end = file.readUInt32LE(loadCommand(file, LC_CODE_SIGNATURE) + 8);
  const directory = file.subarray(end + file.readUInt32BE(end + 16));
  const hashes = directory.subarray(directory.readUInt32BE(16));
  const hashOf = (page) => Bun.SHA256.hash(file.subarray(page * 4096, Math.min((page + 1) * 4096, end)), "hex");
  const pages = [...Array(Math.ceil(end / 4096)).keys()];
  return pages.filter((page) => hashes.toString("hex", page * 32, (page + 1) * 32) !== hashOf(page));
}

function machO(head: Buffer) {
  const at = loadCommand(head, LC_BUILD_VERSION);
  const minimumSystem = `${head.readUInt16LE(at + 14)}.${head[at + 13]}`;
  return { magic: head.readUInt32LE(0), cpu: head.readUInt32LE(4), type: head.readUInt32LE(12), minimumSystem };
}

async function iconSides(path: string) {
  const file = readFileSync(path);
  expect([file.toString("latin1", 0, 4), file.readUInt32BE(4)]).toEqual(["icns", file.length]);
  const sides = {};
  for (let at = 8; at < file.length; at += file.readUInt32BE(at + 4)) {
    const image = new Bun.Image(file.subarray(at + 8, at + file.readUInt32BE(at + 4)));
    const decoded = await image.jpeg().bytes();
    sides[file.toString("latin1", at, at + 4)] = (await new Bun.Image(decoded).metadata()).width;
  }
  return sides;
}

describeWith(["python3"], "bun run build", () => {
  test.concurrent.each([
    ["darwin-arm64", 0x0100000c],
    ["darwin-x64", 0x01000007],
  ])("--target %s gives a whole bundle", async (target, cpu) => {
    const outdir = scratchDir();
    await output([process.execPath, "run", "build", "--target", target, "--outdir", outdir]);
    const contents = join(outdir, "OpenClaw.app/Contents");
    const info = await readPlist(join(contents, "Info.plist"));
    expect(info).toMatchObject({
      CFBundleIdentifier: "ai.openclaw.mac",
      CFBundleShortVersionString: VERSION,
      CFBundlePackageType: "APPL",
      LSUIElement: true,
    });
    expect(info.NSAppTransportSecurity).toEqual({ NSAllowsArbitraryLoadsInWebContent: true });
    expect(info.NSBonjourServices).toEqual(["_openclaw-gw._tcp"]);
    const uses = `Camera Microphone SpeechRecognition AppleEvents LocalNetwork Contacts Calendars CalendarsFullAccess
      CalendarsWriteOnlyAccess Reminders RemindersFullAccess PhotoLibrary PhotoLibraryAdd DesktopFolder DocumentsFolder
      DownloadsFolder FileProviderDomain NetworkVolumes RemovableVolumes`;
    for (const use of uses.split(/\s+/)) expect(info[`NS${use}UsageDescription`]).toMatch(/\w+ .*\.$/);

    expect(readdirSync(join(contents, "MacOS")).sort()).toEqual([info.CFBundleExecutable, "openclaw-mac"]);
    for (const name of ["OpenClaw", "openclaw-mac"]) {
      const path = join(contents, "MacOS", name);
      const minimumSystem = info.LSMinimumSystemVersion;
      const file = readFileSync(path);
      const uuidAt = loadCommand(file, LC_UUID) + 8;
      expect([file.toString("hex", uuidAt, uuidAt + 16), wrongPages(file)]).toEqual([UUIDS[target][name], []]);
      expect(machO(file)).toEqual({ magic: 0xfeedfacf, cpu, type: MH_EXECUTE, minimumSystem });
      expect(statSync(path).mode & 0o100).toBe(0o100);
    }
    const sides = await iconSides(join(contents, "Resources", `${info.CFBundleIconFile}.icns`));
    expect(sides).toEqual({ ic11: 32, ic12: 64, ic07: 128, ic08: 256, ic09: 512, ic10: 1024 });
  });

  test.concurrent("only --debug keeps the code behind DEBUG_BUILD", async () => {
    const cwd = copyCheckout();
    const source =
      'declare const DEBUG_BUILD: boolean; if (DEBUG_BUILD) console.log("only-in-a-debug-build"); export {};';
    writeFileSync(join(cwd, "src/main.ts"), source);
    const binary = join(cwd, "dist/OpenClaw");
    await output([process.execPath, "build.ts", "--debug"], { cwd });
    expect(await output([binary])).toBe("only-in-a-debug-build\n");
    expect(readFileSync(binary).includes("only-in-a-debug-build")).toBe(true);
    await output([process.execPath, "build.ts"], { cwd });
    expect(readFileSync(binary).includes("only-in-a-debug-build")).toBe(false);
  });

  test.concurrent.each([
    [["--target", "windows-x64"], {}, "Choose from darwin-arm64"],
    [["--fast"], {}, "--fast"],
    [["--target", "darwin-x64"], { BUNDLE_ID: "my <app>" }, "BUNDLE_ID"],
    [["--target", "darwin-x64"], { APP_BUILD: "beta" }, "APP_BUILD"],
  ])("refuses %j with %j, and writes nothing", async (args, env, problem) => {
    const outdir = join(scratchDir(), "out");
    const result = await run([process.execPath, "build.ts", "--outdir", outdir, ...args], { env });
    expect(result).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(problem) });
    expect(existsSync(outdir)).toBe(false);
  });
});
