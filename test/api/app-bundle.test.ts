import { expect, test } from "bun:test";
import { join } from "node:path";
import { infoPlist } from "../../packaging/info-plist.ts";
import { ourBundle } from "../../src/api/app-bundle.ts";
import { scratchDir } from "../support/scratch.ts";

const CLI = "/opt/homebrew/bin/openclaw-mac";

test("a CLI outside a bundle takes the installed app only if it is ours", async () => {
  const installed = join(scratchDir(), "OpenClaw.app");
  const info = join(installed, "Contents/Info.plist");
  expect(() => ourBundle(CLI, installed)).toThrow("There is no");
  const sameId = "<plist><dict><key>CFBundleIdentifier</key><string>ai.openclaw.mac</string></dict></plist>";
  for (const theirs of [sameId, "bplist00\xff"]) {
    await Bun.write(info, theirs);
    expect(() => ourBundle(CLI, installed)).toThrow("OpenClaw's own app");
  }
  expect(ourBundle("/Users/me/Claw.app/Contents/MacOS/openclaw-mac", installed)).toBe("/Users/me/Claw.app");
  await Bun.write(info, infoPlist({}, "commit"));
  expect(ourBundle(CLI, installed)).toBe(installed);
});
