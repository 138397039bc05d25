// The shape of the tree, as docs/architecture.md describes it.
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const ROOT = join(import.meta.dir, "..");
const MAX_FILES = 20;

const scan = (pattern) => [...new Bun.Glob(pattern).scanSync(ROOT)];
const read = (path) => readFileSync(join(ROOT, path), "utf8");
const folderOf = (path) => path.split("/")[1];

/** The first column of the table of layers, top row first. */
const LAYERS = [.../## Layers\n(.*?)\n## /s.exec(read("docs/architecture.md"))[1].matchAll(/^\| (`.*?) \|/gm)].map(
  ([, cell]) => cell.replace(/[`/]/g, "").split(", "),
);
const rowOf = (path) => LAYERS.findIndex((row) => row.includes(folderOf(path)));

const imports = new Map(
  scan("src/**/*.ts").map((path) => {
    const relative = [...read(path).matchAll(/(?:from |import\(?|require\() ?"(\.[^"]*\.ts)"/g)];
    return [path, relative.map(([, target]) => join(dirname(path), target))];
  }),
);

test("a folder imports only from the rows below its own", () => {
  expect([...imports.keys()].filter((path) => rowOf(path) < 0)).toEqual([]);
  const upward = [...imports].flatMap(([path, targets]) =>
    targets
      .filter((target) => folderOf(target) !== folderOf(path) && rowOf(target) <= rowOf(path))
      .map((target) => `${path} -> ${target}`),
  );
  expect(upward).toEqual([]);
});

test("only ffi/ imports bun:ffi", () => {
  expect([...imports.keys()].filter((path) => folderOf(path) !== "ffi" && read(path).includes('"bun:ffi"'))).toEqual(
    [],
  );
});

test("no imports go in a circle, not even those of types", () => {
  const [circles, visited] = [[], new Set()];
  const visit = (path, trail) => {
    if (trail.includes(path)) circles.push([...trail.slice(trail.indexOf(path)), path].join(" -> "));
    if (visited.has(path)) return;
    visited.add(path);
    for (const target of imports.get(path)) visit(target, [...trail, path]);
  };
  for (const path of imports.keys()) visit(path, []);
  expect(circles).toEqual([]);
});

test(`no folder holds more than ${MAX_FILES} files`, () => {
  const folders = Map.groupBy(scan("{src,test,bench,soak,scripts,docs,packaging}/**"), dirname);
  expect([...folders].filter(([, files]) => files.length > MAX_FILES).map(([folder]) => folder)).toEqual([]);
});

test("the folders of test/ mirror those of src/", () => {
  const beside = ["journeys", "packaging", "support", "data"];
  const folders = new Set(scan("test/*/**").map(folderOf));
  expect([...folders].filter((folder) => !LAYERS.flat().includes(folder) && !beside.includes(folder))).toEqual([]);
});
