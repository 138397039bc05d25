import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { VERSION } from "../../src/base/version.ts";
import { describeWith } from "../support/programs.ts";
import { scratchDir } from "../support/scratch.ts";
import { copyCheckout, output, readPlist, run } from "./support.ts";

const LC_BUILD_VERSION = 0x32;
const MH_EXECUTE = 2;

async function machO(path: string) {
  const head = Buffer.from(await Bun.file(path).slice(0, 65536).bytes());
  let at = 32;
  while (head.readUInt32LE(at) !== LC_BUILD_VERSION) at += head.readUInt32LE(at + 4);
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
    for (const use of ["Camera", "Microphone", "SpeechRecognition", "AppleEvents", "LocalNetwork"])
      expect(info[`NS${use}UsageDescription`]).toMatch(/\w+ .*\.$/);

    expect(readdirSync(join(contents, "MacOS")).sort()).toEqual([info.CFBundleExecutable, "openclaw-mac"]);
    for (const name of ["OpenClaw", "openclaw-mac"]) {
      const path = join(contents, "MacOS", name);
      const minimumSystem = info.LSMinimumSystemVersion;
      expect(await machO(path)).toEqual({ magic: 0xfeedfacf, cpu, type: MH_EXECUTE, minimumSystem });
      expect(statSync(path).mode & 0o100).toBe(0o100);
    }
    const sides = await iconSides(join(contents, "Resources", `${info.CFBundleIconFile}.icns`));
    expect(sides).toEqual({ ic11: 32, ic12: 64, ic07: 128, ic08: 256, ic09: 512, ic10: 1024 });
  });

  test.concurrent("only --debug keeps the code behind DEBUG_BUILD", async () => {
    const cwd = copyCheckout();
    writeFileSync(join(cwd, "src/main.ts"), 'if (DEBUG_BUILD) console.log("only-in-a-debug-build");');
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
