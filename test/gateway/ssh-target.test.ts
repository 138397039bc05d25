import { expect, test } from "bun:test";
import { parseSshTarget } from "../../src/gateway/ssh/target.ts";

test.each([
  ["studio", { destination: "studio", host: "studio" }],
  ["\ufeff ssh  me@studio.local:2222\r\n", { destination: "me@studio.local", host: "studio.local", port: 2222 }],
  ["me@[fd00::1]:22", { destination: "me@fd00::1", host: "fd00::1", port: 22 }],
  ["me@corp@studio", { destination: "me@corp@studio", host: "corp@studio" }],
])("%j is a target", (text, target) => {
  expect(parseSshTarget(text)).toEqual(target);
});

test.each([
  [" ", "no host"],
  ["me@:22", "no host"],
  ["@studio", "no user"],
  ["-V", "dash"],
  ["-me@studio", "dash"],
  ["me@-studio", "dash"],
  ["[-studio]", "dash"],
  ["ssh studio -p 22", "space"],
  ["stu\0dio", "control"],
  ["$(studio)", "shell syntax"],
  ["fd00::1", "brackets"],
  ["studio:", "port"],
  ["studio:0", "port"],
  ["studio:65536", "port"],
  ["studio:0x16", "port"],
])("%j is refused: %s", (text, reason) => {
  expect(() => parseSshTarget(text)).toThrow(reason);
});
