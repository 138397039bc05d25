import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

const ROOT = join(import.meta.dir, "..");
const pages = [...new Bun.Glob("docs/**/*.md").scanSync(ROOT), "README.md", "CHANGELOG.md"];
const prose = (path) => readFileSync(path, "utf8").replace(/^```.*?^```/gms, "");
const linksOf = (page) => [...prose(join(ROOT, page)).matchAll(/\]\((?!https?:)([^)\s]+)\)/g)].map(([, link]) => link);
const anchorOf = (heading) =>
  heading
    .toLowerCase()
    .replace(/[^\w -]/g, "")
    .replaceAll(" ", "-");

test("every link in the manual leads to a file, and to a heading that is there", () => {
  const isBroken = (page, link) => {
    const [file, anchor] = link.split("#");
    const target = file ? resolve(ROOT, dirname(page), file) : join(ROOT, page);
    if (!existsSync(target)) return true;
    return anchor && ![...prose(target).matchAll(/^#+ (.*)$/gm)].some(([, heading]) => anchorOf(heading) === anchor);
  };
  expect(
    pages.flatMap((page) => linksOf(page).flatMap((link) => (isBroken(page, link) ? `${page}: ${link}` : []))),
  ).toEqual([]);
});

test("the README leads to every page", () => {
  const linked = linksOf("README.md").map((link) => link.split("#")[0]);
  expect(pages.filter((page) => page !== "README.md" && !linked.includes(page))).toEqual([]);
});
