import { describe, expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { installOnce } from "../../scripts/install-once.ts";
import { describeWith } from "../support/programs.ts";
import { output, ROOT, run } from "./support.ts";

const SCRIPTS = [...new Bun.Glob("scripts/*.sh").scanSync(ROOT), "bin/openclaw-mac"];
const WORKFLOW = ".github/workflows/macos.yml";
const CLEAN = { exitCode: 0, stdout: "", stderr: "" };

/** Neither Debian nor conda-forge has bash 3.2, and a newer bash accepts these at any compatibility level. */
const NEWER_THAN_BASH_3 = [
  /\b(mapfile|readarray|coproc|BASHPID|EPOCHSECONDS|globstar|lastpipe|inherit_errexit)\b/,
  /\b(declare|local|typeset) +-\w*[Aglnu]/,
  /\$\{\w+(\[[^\]]*\])?(,|\^|@)/,
  /\$\{\w+\[-\d/,
  /&>>|\|&|;;?&|\[\[ -v |\bwait -n\b|\{\w+\}[<>]|%\(.*\)T/,
];

const read = (path) => readFileSync(join(ROOT, path), "utf8");

describeWith(["shellcheck"], "the shell scripts", () => {
  test("pass shellcheck", async () => {
    expect(await run(["shellcheck", "--external-sources", ...SCRIPTS])).toEqual(CLEAN);
  });

  test.each(SCRIPTS)("%s has none of the common syntax that bash 3.2 lacks", (path) => {
    const lines = read(path).split("\n");
    expect(lines.filter((line) => NEWER_THAN_BASH_3.some((syntax) => syntax.test(line)))).toEqual([]);
  });
});

describe("the macOS workflow", () => {
  // Debian has no package of it, so describeWith cannot name one.
  test.skipIf(!Bun.which("actionlint") && !Bun.which("micromamba"))(
    "passes actionlint (needs: actionlint or micromamba)",
    async () => {
      const create = async (dir) => {
        await output(["micromamba", "create", "-y", "-q", "-p", join(dir, "conda"), "-c", "conda-forge", "actionlint"]);
      };
      const actionlint =
        Bun.which("actionlint") ?? join(await installOnce("actionlint", create), "conda/bin/actionlint");
      expect(await run([actionlint, WORKFLOW])).toEqual(CLEAN);
    },
  );

  test("names only scripts that exist", () => {
    const scripts = read(WORKFLOW).match(/\bscripts\/\S+/g);
    expect(scripts).toContain("scripts/prove.ts");
    expect(scripts.filter((path) => !existsSync(join(ROOT, path)))).toEqual([]);
  });
});

test("the lock file names no registry", () => {
  expect(read("bun.lock")).not.toContain("://");
});
