import { expect, test } from "bun:test";
import { linkSync, mkdirSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { pathByLinks, realPath } from "../../src/ffi/real-path.ts";
import { scratchDir } from "../support/scratch.ts";

const root = scratchDir();
mkdirSync(`${root}/usr/bin`, { recursive: true });
writeFileSync(`${root}/usr/bin/git`, "");
writeFileSync(`${root}/usr/bin/alone`, "");
for (const name of ["usr/bin/make", "usr/python3"]) linkSync(`${root}/usr/bin/git`, `${root}/${name}`);
for (const [name, target] of Object.entries({
  bin: "usr/bin",
  gmake: "bin/make",
  chain: `${root}/gmake`,
  up: "bin/../python3",
  single: "bin/alone",
  nowhere: "missing",
  circle: "circle",
}))
  symlinkSync(target, `${root}/${name}`);

/** Stands in for macOS, which gives one name for all the hard links to a file. */
const oneNameForAll = (path: string): string =>
  statSync(path).isFile() && statSync(path).nlink > 1 ? `${root}/usr/bin/git` : realPath(path);
const RESOLVERS = [realPath, (path: string) => pathByLinks(path, oneNameForAll)];

test.each([
  ["usr/bin/git", "usr/bin/git"],
  ["usr/bin/make", "usr/bin/make"],
  ["bin/make", "usr/bin/make"],
  ["gmake", "usr/bin/make"],
  ["chain", "usr/bin/make"],
  ["up", "usr/python3"],
  ["bin/../python3", "usr/python3"],
  ["single", "usr/bin/alone"],
  ["bin/", "usr/bin"],
])("%s leads to %s", (path, real) => {
  for (const resolve of RESOLVERS) expect(resolve(`${root}/${path}`)).toBe(`${root}/${real}`);
});

test.each([
  ["nowhere", "ENOENT"],
  ["circle", "ELOOP"],
  ["gmake/x", "ENOTDIR"],
])("%s fails with %s", (path, code) => {
  for (const resolve of RESOLVERS) expect(() => resolve(`${root}/${path}`)).toThrow(code);
});
