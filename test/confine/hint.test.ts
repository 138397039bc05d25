import { expect, test } from "bun:test";
import { mkdirSync, writeFileSync } from "node:fs";
import { sandboxHint } from "../../src/confine/hint.ts";
import { linuxTest } from "../support/platform.ts";
import { scratchDir } from "../support/scratch.ts";

const limits = { writable: ["/tmp"], readOnly: [], hidden: ["/h/.ssh"], visible: [], network: true };

function hint(stderr: string, exitCode = 1, about = {}) {
  const result = { exitCode, timedOut: false, stdout: "", stderr };
  return sandboxHint(result, { cwd: "/h/my app", folderToOffer: () => "/h/my app", limits, ...about });
}

test.each([
  ["touch: cannot touch 'a': Permission denied", 1, "folders allow '/h/my app'"],
  ["sh: 1: cannot create out.txt: Permission denied", 0, "folders allow '/h/my app'"],
  ["Error: EROFS: read-only file system, open 'a'", 1, "folders allow '/h/my app'"],
  ["rm: cannot remove '/h/Documents/a': Operation not permitted", 1, "a change to /h/Documents/a"],
  ["cat: /h/.ssh/id_rsa: Permission denied", 0, "/h/.ssh/id_rsa, which is hidden"],
  ["git@host: Permission denied (publickey).", 128, "a login"],
  ['sudo: The "no new privileges" flag is set, which prevents sudo from running as root.', 1, "sudo"],
  ["sh: 1: kill: Operation not permitted", 1, "a signal"],
])("%s", (stderr, exitCode, expected) => {
  const lines = hint(stderr, exitCode)?.split("\n");
  expect(lines).toEqual([expect.stringContaining(expected), expect.stringContaining("`# unconfined: REASON`")]);
  expect(lines?.[0]).toContain("openclaw-mac folders allow");
});

test("a hidden path is never suggested, and a strange name stays on its line", () => {
  expect(hint("touch: x: Permission denied", 1, { cwd: "/h/.ssh", folderToOffer: () => undefined })).toContain(
    "allow DIR",
  );
  expect(hint("EACCES", 1, { folderToOffer: () => "/h/a\nb" })?.split("\n")).toHaveLength(2);
});

test.each([
  '  File "/usr/lib/python3.11/socket.py", line 232, in __init__\nPermissionError: [Errno 13] Permission denied',
  "Failed to establish a new connection: [Errno 13] Permission denied",
  "<urlopen error [Errno 13] Permission denied>",
])("with the network off, no folder is blamed for: %s", (stderr) => {
  expect(hint(stderr, 1, { limits: { ...limits, network: false } })).toContain("sandbox.network");
});

test("the network is blamed only when it is off", () => {
  const stderr = "curl: (6) Could not resolve host: example.invalid";
  expect(hint(stderr, 6)).toBeUndefined();
  expect(hint(stderr, 6, { limits: { ...limits, network: false } })).toContain("sandbox.network");
});

test.each([
  ["1 test failed", 1],
  ["find: '/lost+found': Permission denied", 0],
  ["sh: 1: /tmp/script.sh: Permission denied", 126],
])("no hint for: %s", (stderr, exitCode) => {
  expect(hint(stderr, exitCode)).toBeUndefined();
});

test("a change elsewhere names that repository, but never the home or a folder of programs", () => {
  const home = scratchDir();
  for (const path of ["lib/.git", "lib/src", ".local/bin"]) mkdirSync(`${home}/${path}`, { recursive: true });
  const about = { limits: { ...limits, writable: [], hidden: [`${home}/.ssh`] } };
  const suggested = (path: string) => /allow (\S+)\n/.exec(hint(`EACCES: open '${home}/${path}'`, 1, about) ?? "")?.[1];
  expect(["lib/src/new/a", ".bashrc", ".local/bin/a"].map(suggested)).toEqual([`${home}/lib`, "DIR", "DIR"]);
  expect(suggested("lib/.git/worktrees/a/index.lock")).toBe(`${home}/lib`);
});

test.each([
  "cat: /h/.ssh/id_rsa: Permission denied",
  "sh: 1: kill: Operation not permitted",
  "Cannot use /h/.ssh/db: unable to open database file",
])("no folder is said to help with: %s", (stderr) => expect(hint(stderr)).toContain("not lifted by"));

linuxTest("a folder that holds a protected path is named as the cause", () => {
  const home = scratchDir();
  const about = {
    cwd: home,
    folderToOffer: () => undefined,
    limits: { ...limits, writable: [home], hidden: [`${home}/.env`] },
  };
  expect(hint("mkdir: cannot create directory 'a/b': Permission denied", 1, about)).toContain(`directly in ${home},`);
  about.limits = { ...about.limits, writable: ["/tmp"], hidden: ["/tmp/home/.ssh"] };
  expect(hint("sh: 1: cannot create /tmp/out: Permission denied", 2, about)).toContain("Use $TMPDIR");
});

test("a file that its mode closes is not blamed on the sandbox, unless for root, whom no mode stops", () => {
  const path = `${scratchDir()}/closed`;
  writeFileSync(path, "", { mode: 0 });
  expect(hint(`cat: ${path}: Permission denied`) !== undefined).toBe(process.geteuid?.() === 0);
});

linuxTest("/proc/self is not shown as the app", () => {
  expect(hint("sh: /proc/self/comm: Permission denied")).toContain("/proc/self/comm");
});
