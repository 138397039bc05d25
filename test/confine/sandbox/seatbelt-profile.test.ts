// The text only. Whether macOS takes it is for the other tests here to show, on a Mac.
import { expect, test } from "bun:test";
import { scratchDir } from "../../support/scratch.ts";
import { PROGRAM } from "./support.ts";

function profileOf(network: boolean): string {
  const limits = {
    writable: ["/h", "/h/.state/workspace", `/p/it's "a" [*]`],
    readOnly: ["/h/.zshrc"],
    hidden: ["/h/.ssh", "/h/.state"],
    visible: ["/h/.state/skills"],
    network,
  };
  const argv = [PROGRAM, "runner-child", "profile", JSON.stringify(limits), "--", "/t/own"];
  return Bun.spawnSync(argv, { cwd: scratchDir(), env: {} }).stdout.toString();
}

/** The paths in the rules that begin so. */
const pathsIn = (profile: string, start: string): string[] =>
  profile
    .split(/\n(?=\()/)
    .filter((rule) => rule.startsWith(start))
    .flatMap((rule) => [...rule.matchAll(/\(subpath (".*?(?<!\\)")\)/g)].map(([, path]) => JSON.parse(path)));

test("every path is text, in the rule that the limits ask for", () => {
  const profile = profileOf(true);
  expect(profile).toStartWith("(version 1)\n(deny default");
  expect(pathsIn(profile, "(deny file-read*")).toEqual(["/h/.ssh", "/h/.state"]);
  expect(pathsIn(profile, "(allow file-read*\n")).toEqual(["/h/.state/skills", "/h/.state/workspace"]);
  expect(pathsIn(profile, "(allow file-write*")).toContain(`/p/it's "a" [*]`);
  expect(pathsIn(profile, "(deny file-write*\n")).toEqual(expect.arrayContaining(["/h/.ssh", "/h/.zshrc"]));
  expect(profile).toContain('(require-all (subpath "/h/.state") (require-not (subpath "/h/.state/workspace")))');
  const code = profile.replace(/"(\\.|[^"\\])*"|;.*/g, "");
  expect(code.split("(").length).toBe(code.split(")").length);
});

test.each([true, false])("with network %p, only its own sockets are open, and no Apple Events", (network) => {
  const profile = profileOf(network);
  expect(profile.includes("(remote ip")).toBe(network);
  expect(pathsIn(profile, "(allow network-outbound")).toEqual(["/t/own"]);
  expect(profile).not.toMatch(/allow (network\*|appleevent-send|lsopen)/);
});
