// Against the recorder, which stands in for libproc: this shows what we ask of macOS, not how it answers.
import { expect, test } from "bun:test";
import { hostAbove, refuseDescendant } from "../../src/process/ancestry.ts";
import { macProcessTable } from "../../src/process/macos-processes.ts";
import { Recorder } from "../desktop/macos/recorder.ts";

const BUNDLE = "/Applications/OpenClaw.app/Contents/MacOS";
const CLI = `${BUNDLE}/openclaw-mac`;
/** Above any real pid, and so never the test's own. */
const [APP, TERMINAL, SHELL, CALLER] = [5_000_001, 5_000_002, 5_000_003, 5_000_004];

/** Each process is its parent, its program and the process responsible for it. */
function system(more) {
  const processes = {
    1: [0, "/sbin/launchd", 1],
    [APP]: [1, `${BUNDLE}/OpenClaw`, APP],
    [TERMINAL]: [1, "/System/Applications/Utilities/Terminal.app/Contents/MacOS/Terminal", TERMINAL],
    ...more,
  };
  return new Recorder({
    proc_pidinfo(pid, flavor, _argument, info, size) {
      if (flavor !== 13 || !processes[pid]) return 0;
      info.writeUInt32LE(processes[pid][0], 4);
      return size;
    },
    proc_pidpath: (pid, path) => path.write(processes[pid]?.[1] ?? ""),
    responsibility_get_pid_responsible_for_pid: (pid) => processes[pid]?.[2] ?? -1,
  });
}

test.each([
  ["a command of an app started in a terminal", { [SHELL]: [APP, "/bin/sh"], [CALLER]: [SHELL, CLI, TERMINAL] }, APP],
  ["an orphan for which the app is responsible", { [CALLER]: [1, CLI, APP] }, APP],
  ["the owner's terminal", { [SHELL]: [TERMINAL, "/bin/zsh"], [CALLER]: [SHELL, CLI, TERMINAL] }, undefined],
  ["a CLI that launchd started", { [CALLER]: [1, CLI, CALLER] }, undefined],
  ["a child of a hidden process", { [CALLER]: [SHELL, CLI, TERMINAL] }, undefined],
  ["a caller that has exited", {}, "gone"],
] as const)("the host above %s", (_, processes, host) => {
  using _recorder = system(processes);
  expect(hostAbove(CALLER, macProcessTable())).toBe(host);
});

test("a caller without a pid is refused", () => {
  expect(refuseDescendant(undefined)).rejects.toThrow("cannot be identified");
});

test("a parent that exits while we look does not hide the app", () => {
  const parents = [SHELL, APP, APP];
  const parentOf = (pid) => (pid === CALLER ? parents.shift() : undefined);
  expect(hostAbove(CALLER, { parentOf, executableOf: (pid) => (pid === APP ? CLI : undefined) })).toBe(APP);
});
