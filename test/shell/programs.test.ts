import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { resolveCommand } from "../../src/exec/resolve.ts";
import { decide } from "../../src/policy/decide.ts";
import { EMPTY_DOCUMENT } from "../../src/policy/document.ts";
import { effectivePolicy } from "../../src/policy/effective.ts";
import { withGrants } from "../../src/policy/grants/grants.ts";
import { widthsOf } from "../../src/policy/grants/widths.ts";
import { parseCommand } from "../../src/shell/command.ts";
import { PROGRAM_ROWS, programOf } from "../../src/shell/programs.ts";
import { scratchDir } from "../support/scratch.ts";

const NAMES = PROGRAM_ROWS.flatMap(([names]) => names.split(/\s+/));
const OTHER_NAMES = "gtimeout genv gnice gstdbuf gtime gchroot gxargs gfind python3.13 SUDO ld-linux-x86-64.so.2".split(
  " ",
);
const RUNNERS = [...NAMES, ...OTHER_NAMES].filter((name) => {
  const { shell, starts, interpreter, runsAnything, after } = programOf(name);
  return shell || starts || interpreter || runsAnything || after;
});

const bin = scratchDir();
for (const name of [...RUNNERS, "ls", "rm"]) writeFileSync(join(bin, name), "", { mode: 0o755 });
const resolved = (argv) => resolveCommand(parseCommand(argv, "linux"), { cwd: "/", home: "/", searchPath: bin });

const offered = (argv) => {
  const command = resolved(argv);
  return command.steps.flatMap((step) => widthsOf(command, step, () => true));
};

function runsUnasked(argv, grants) {
  const document = withGrants({ ...EMPTY_DOCUMENT, defaults: { security: "allowlist" } }, "main", grants, 0);
  return decide({ skillBins: [] }, resolved(argv), effectivePolicy(document, {}, "main")).kind === "allow";
}

test("each name has one row, and other names find theirs", () => {
  expect(NAMES.filter((name, index) => NAMES.indexOf(name) !== index)).toEqual([]);
  expect(RUNNERS).toEqual(expect.arrayContaining(OTHER_NAMES));
});

test("no grant that is offered for a launcher with ls lets it start rm", () => {
  const tooWide = RUNNERS.flatMap((name) => {
    const forms = programOf(name).after ? [["run"], ["exec"], ["x"]] : [[], ["5"], ["word"], ["--"]];
    return forms
      .map((args) => [name, ...args])
      .filter((argv) => runsUnasked([...argv, "rm"], offered([...argv, "ls"])));
  });
  expect(tooWide).toEqual([]);
});

test.each([
  ["gtimeout 5", false],
  ["run0", false],
  ["prlimit --nofile=9", false],
  ["dbus-run-session --", false],
  ["pyenv exec", false],
  ["pyenv versions", true],
])("a stored grant for all of the program in `%s rm` lets it run: %s", (line, runs) => {
  const argv = [...line.split(" "), "rm"];
  expect(runsUnasked(argv, [{ pattern: join(bin, argv[0]) }])).toBe(runs);
});

test("gtimeout is looked through, as timeout is", () => {
  expect(offered(["gtimeout", "5", "ls"]).at(-1)).toEqual({
    scope: "program",
    pattern: join(bin, "ls"),
    name: "ls",
  });
});
