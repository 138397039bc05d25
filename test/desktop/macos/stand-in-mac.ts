// Stand-ins for a Mac: the recorder with a small world behind it, and scripts in place of Apple's programs.
import { expect } from "bun:test";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { findStroke } from "../../../src/desktop/macos/keyboard.ts";
import { applePrograms } from "../../../src/desktop/macos/programs.ts";
import { listDisplays } from "../../../src/desktop/macos/screen/displays.ts";
import { withPool } from "../../../src/ffi/objc/objects.ts";
import { scratchDir } from "../../support/scratch.ts";
import { type Answers, Recorder } from "./recorder.ts";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
/** The key of the script that stands in for our own binary. */
export const SELF = `..${process.execPath}`;
const SCRIPTS = {
  [SELF]: "",
  "sbin/screencapture": `for last; do :; done; echo ${PNG} | base64 -d >"$last"`,
  "bin/open": "",
  "bin/osascript": "",
};

export function standInMac(answers: Answers = {}, scripts: Partial<typeof SCRIPTS> = {}) {
  const root = scratchDir();
  const log = join(root, "log");
  for (const dir of ["usr/bin", "usr/sbin", "var/empty", dirname(process.execPath)])
    mkdirSync(join(root, dir), { recursive: true });
  for (const [path, body] of Object.entries({ ...SCRIPTS, ...scripts }))
    writeFileSync(join(root, "usr", path), `#!/bin/sh\necho "${basename(path)} $*" >>${log}\n${body}\n`, {
      mode: 0o755,
    });
  const recorder = new Recorder({
    "NSBundle -bundlePath": "/Applications/OpenClaw.app",
    "NSBundle -objectForInfoDictionaryKey:": (_, key) =>
      key === "CFBundleExecutable" ? basename(process.execPath) : "set",
    "UNUserNotificationCenter -getNotificationSettingsWithCompletionHandler:": (_, done) =>
      void queueMicrotask(() => done(recorder.wrap({}))),
    ...answers,
  });
  const runs = () => (existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : []);
  const isOwn = (line) => line.startsWith(`${basename(SELF)} `);
  const jobs = { findStroke, listDisplays };
  return {
    recorder,
    context: { profile: { hostDir: join(root, "host") }, env: { PATH: process.env.PATH } },
    run: applePrograms({ PATH: process.env.PATH }, root),
    main: { run: async (name, ...args) => withPool(() => jobs[name](...args)) },
    ran: () => runs().filter((line) => !isOwn(line)),
    ranSelf: () => runs().filter(isOwn),
    [Symbol.dispose]() {
      recorder[Symbol.dispose]();
      expect(recorder.leaked()).toEqual([]);
    },
  };
}
