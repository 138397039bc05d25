// The licences that must go wherever the binaries go.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const PACKAGE_FOLDER = /^.*node_modules\/(@[^/]+\/)?[^/]+/;
const LEGAL_FILE = /^(licen[cs]e|copying|notice)/i;

const RUNTIME = `Bun ${Bun.version} (MIT)

The binaries hold Bun's runtime, with JavaScriptCore (LGPL-2) and other libraries. Their licences and sources, and how to
link them anew: https://github.com/oven-sh/bun/blob/bun-v${Bun.version}/LICENSE.md`;

function noticeOf(folder: string): string {
  const read = (name: string): string => readFileSync(join(folder, name), "utf8").trim();
  const { name, version, license, homepage } = JSON.parse(read("package.json")) as Record<string, string>;
  const files = readdirSync(folder).filter((file) => LEGAL_FILE.test(file));
  const texts = files.length > 0 ? files.sort().map(read) : [`It comes without a licence file. See ${homepage}`];
  return [`${name} ${version} (${license})`, ...texts].join("\n\n");
}

/** The licence of the runtime, and of each package to which one of these source files belongs. */
export function notices(sources: readonly string[]): string {
  const folders = new Set(sources.flatMap((path) => PACKAGE_FOLDER.exec(path)?.[0] ?? []));
  const packages = [...folders].map(noticeOf).sort();
  return `${[RUNTIME, ...packages].join(`\n\n${"-".repeat(80)}\n\n`)}\n`;
}
