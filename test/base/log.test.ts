import { expect, test } from "bun:test";
import { SRC } from "../support/processes.ts";

/** The lines that logging these expressions writes, without their time and level. */
function logged(...messages: string[]): string[] {
  const source = `import { log } from "${SRC}/base/log.ts"; ${messages.map((text) => `log.info(${text});`).join("")}`;
  const lines = Bun.spawnSync([process.execPath, "-e", source]).stderr.toString().trimEnd().split("\n");
  return lines.map((line) => line.replace(/^\S+ info +/, ""));
}

test("a message is cut at 8,192 characters, also when escaping made it that long", () => {
  expect(logged('"x".repeat(8192)', '"x".repeat(5e6)', '"\\n".repeat(5000)')).toEqual([
    "x".repeat(8192),
    `${"x".repeat(8192)}... (cut from 5000000 characters)`,
    `${"\\n".repeat(4096)}... (cut from 5000 characters)`,
  ]);
});

test("a credential is masked, also where the cut would have hidden what it is", () => {
  const url = "https://me:hunter2hunter2@host/";
  const [whole, cut] = logged(`"fetch ${url}"`, `"x ".repeat(4086) + "${url}"`);
  expect(whole).toMatch(/^fetch https:.*@host\/$/);
  expect(whole + cut).not.toContain("hunter");
});
