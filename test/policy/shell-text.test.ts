// Which lines of an agent run unasked, and what the owner is told about the others.

import { describe, expect, test } from "bun:test";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Judge } from "../../src/exec/judge.ts";
import { promptFor } from "../../src/exec/prompt-for.ts";
import { parseDocument } from "../../src/policy/document.ts";
import { withGrants } from "../../src/policy/grants/grants.ts";
import { readRunRequest } from "../../src/policy/request.ts";
import { agentArgv, commandText } from "../../src/shell/command.ts";
import { writePrivateFile } from "../../src/state/files/text.ts";
import { resolveProfile } from "../../src/state/profile.ts";
import { State } from "../../src/state/state.ts";
import { day } from "../support/agent-day.ts";
import { LINUX } from "../support/platform.ts";
import { scratchDir } from "../support/scratch.ts";

const home = scratchDir();
for (const dir of ["bin", "scripts", "src"]) mkdirSync(join(home, dir));
for (const path of [
  "bin/git",
  "bin/npm",
  "bin/node",
  "bin/python3",
  "bin/jq",
  "scripts/check.sh",
  "scripts/mine.sh",
  "bin/stdbuf",
])
  writeFileSync(join(home, path), "#!/bin/sh\n", { mode: 0o755 });
symlinkSync("/usr/bin/printf", join(home, "bin/nohup"));

const LISTED = [...day.listed, join(home, "scripts/mine.sh"), { pattern: "uname", argPattern: "^-s$" }];

function machine(allowlist = LISTED, exec = {}, platform = "linux") {
  const env = { HOME: home, PATH: `${home}/bin:/usr/bin:/bin`, OPENCLAW_STATE_DIR: scratchDir() };
  const judge = new Judge(new State(resolveProfile(undefined, env), env));
  writePrivateFile(judge.state.profile.configPath, JSON.stringify({ tools: { exec } }));
  const policy = { version: 1, agents: { main: { security: "allowlist", ask: "on-miss", allowlist } } };
  let document = parseDocument(JSON.stringify(policy)).value;
  const promptOf = (line) => {
    const request = readRunRequest({ command: agentArgv(line, platform), cwd: home, agentId: "main" }, { platform });
    const judgement = judge.judge(request, document);
    return judgement.verdict.kind === "allow" ? undefined : promptFor(request, judgement, [], "main");
  };
  return {
    promptOf,
    why: (line) => promptOf(line)?.why.join("; "),
    grant(line, scope) {
      document = withGrants(document, "main", promptOf(line).offers.find((offer) => offer.scope === scope).widths, 0);
    },
  };
}

describe("with the day's programs listed", () => {
  const { why, promptOf } = machine();

  test.each([
    ...day.commands.filter(({ expect }) => expect === "runs").map(({ command }) => command),
    ...[
      "git status 2>&1",
      "ls >/dev/null 2>&1",
      "echo oops >&2",
      "echo a >/dev/stderr",
      "git log </dev/null",
      "cat <<<hello",
    ],
    ...[
      "cat <<EOF\nin $PWD on $(git branch)\nEOF",
      "cat <<-'END'\n\t$(rm x) \\\n\tEND",
      "tr a b < src/x",
      "head -3 <~/notes",
    ],
    ...[
      'for f in src/*.js; do wc -l < "$f"; done',
      "for file in $(git ls-files); do ls ${file%.js}; done",
      "echo `git branch`",
    ],
    ...[
      "set -e; ls",
      "set -euo pipefail\ngit status\nls",
      "{ ls; git log; } 2>/dev/null | head -1",
      "while false; do ls; done",
    ],
    ...[
      'if git diff --quiet; then echo clean; elif [ -n "$CI" ]; then exit 1; else echo "$?"; fi',
      '[ "$(git branch)" = main ] && ls',
    ],
    ...[
      "ls; [ $? -eq 0 ] || exit 1",
      'case "$1" in a) ls ;; *) git log ;; esac',
      "echo $((6 * 7)) ${HOME:-none} ${#HOME}",
    ],
    ...[
      "LC_ALL=C grep a b",
      "LANG=en_US.UTF-8 TZ=Europe/Paris ls",
      "env CI=true npm test",
      "export NO_COLOR=1; ls",
      "GIT_PAGER=cat git log",
    ],
    ...[
      "./scripts/mine.sh a",
      "sh scripts/mine.sh",
      "cd scripts && ./mine.sh",
      "cd scripts || exit 1; ./mine.sh",
      "(cd src); scripts/mine.sh",
    ],
    ...[
      "git log \\\n  --oneline",
      "command -v git >/dev/null && git --version",
      "cd src && bash -c 'ls | head -2'",
      LINUX ? "timeout -s9 5 nice ls" : "nice ls",
    ],
    ...[
      "ls | cut -d/ -f1 | tr '[:lower:]' '[:upper:]' | tail -3",
      'npm run "$task"',
      "git stash show stash@{0}",
      "uname -s",
      "time ls",
    ],
    ...['grep -E "(a$|b$)" f', 'grep "a$\\|b" f', 'node -e "/a$/.test(1)"', "node <<'END.JS'\n1\nEND.JS"],
    ...['ls "${A:-${HOME}/.config}" ${B:-~/b} "${C:?missing}"', 'echo "${A:-"none"} ${B:-<unset>} ${C:-(not set)}"'],
    `git commit -m "$(cat <<'EOF'\nIt's done (mostly), see \`x\`\nEOF\n)"`,
  ])("%j runs", (line) => expect(why(line)).toBeUndefined());

  test.each([
    ["sed -n 1p a | sort", "sed is not listed; sort is not listed"],
    ["echo a > docs/index.md", "writes docs/index.md"],
    ["ls 2>>log", "writes log"],
    ["ls >&out", "writes out"],
    ['ls > "$f"', "writes $f"],
    ["cat <>a", "writes a"],
    ["cat </dev/tcp/host/80", "opens /dev/tcp/host/80, which may be no plain file"],
    ["cat </dev/tcp/host/80/../../../../f", "which may be no plain file"],
    ['echo "${A:-"$(rm x)"}"', "rm is not listed"],
    ["echo ${A:-(a)}", "do not read"],
    [`ls | head -${"q".repeat(17)}`, "head is not listed"],
    ["cat <$f", "opens $f, which may be no plain file"],
    ['for f in /dev/tcp/h/1; do cat <"$f"; done', "opens $f, which may be no plain file"],
    ["echo a 2<README >/dev/stderr", "opens README, which may be no plain file"],
    ["A=1 ls", "sets A"],
    ["CI=$(ls) ls", "sets CI"],
    ["PATH=.; ls", "sets PATH"],
    ["export MODE=test", "sets MODE"],
    ["env LD_PRELOAD=x ls", "sets LD_PRELOAD"],
    ["LC_ALL=zh_CN.GBK; ls", "sets LC_ALL"],
    ["for PATH in .; do ls; done", "sets PATH"],
    ["ls & ls", "runs ls in the background"],
    ["ls &>/dev/null rm x", "runs the command before &> in the background"],
    ["echo $(rm x)", "rm is not listed"],
    ["cat <<EOF\n$(rm x)\nEOF", "rm is not listed"],
    ["if true; then ls; else rm x; fi", "rm is not listed"],
    ["uname $flag", "uname is not listed with these arguments"],
    ["ls | head $n", "head is not listed"],
    ["cd scripts; ./check.sh", "./check.sh is not listed"],
    ["sudo ls", "sudo decides by itself what runs, or with which rights"],
    ["npm $verb x", "npm decides by itself what runs, or with which rights"],
    ["stdbuf -oL ls", `${home}/bin/stdbuf is not the system's own`],
    ["nohup ls", `${home}/bin/nohup is not the system's own`],
  ])("%j asks: %s", (line, reason) => expect(why(line)).toContain(reason));

  test.each([
    ...[
      "$tool data",
      "eval ls",
      ". ./.env",
      'sh -c "$x"',
      "bash -lc ls",
      'cd "$dir" && ls',
      "echo ${x:=1}",
      "echo $((x))",
    ],
    ...[
      "echo {Z..a}",
      "ls(){ rm x; }; ls",
      "ls '",
      'rm "$f"',
      "ls && cd scripts; ./mine.sh",
      "cd scripts || ./mine.sh",
    ],
  ])("%j is open-ended", (line) => expect(promptOf(line)).toMatchObject({ command: line, openEnded: true }));

  test("a plain command is not", () => expect(promptOf("rm a > b")).toMatchObject({ openEnded: false, offers: [] }));
});

test("the display form escapes quotes and keeps every other character", () =>
  expect(commandText(["a", "", '"é😀\ud800\\"'])).toBe('a "" "\\"é😀\ud800\\\\""'));

test("the shell may read a file only where a listed program could", () => {
  expect(machine(["echo"]).why("wc -l < f")).toBe("reads f, and no listed program reads files");
  expect(machine([{ pattern: "cat", argPattern: "^a$" }]).why("wc -l < f")).toContain("reads f");
  expect(machine(["python3"]).why("python3 x.py < f")).toBeUndefined();
});

test("what find and xargs start must be covered too", () => {
  const { why } = machine(["find", "xargs", "cat", "ls", "bash"]);
  const lines = ["find . -exec cat {} +", "ls | xargs -0 -n1 cat", "find src/*.js -name a", 'find "$d" -type f'];
  expect(lines.filter(why)).toEqual([]);
  const others = [
    "find . -exec rm {} +",
    "ls | xargs rm",
    "find $x",
    "ls | xargs -ed rm cat",
    "ls | xargs -I X X",
    "ls | xargs env",
    "ls | bash",
  ];
  expect(others.filter(why)).toEqual(others);
});

test("strictInlineEval also asks about code that is piped in or computed", () => {
  const { why } = machine(LISTED, { strictInlineEval: true });
  const lines = ["python3 - <<'EOF'\n1\nEOF", "echo 1 | node", "python3 $flag 1", "node -e 1"];
  expect(lines.filter((line) => why(line)?.includes("inline code"))).toEqual(lines);
  expect(why('cat a | python3 x.py "$f"')).toBeUndefined();
});

test("on a Mac, a here-document in a substitution must not mislead the bracket counting of bash 3.2", () => {
  const { why } = machine(LISTED, {}, "darwin");
  const commit = (message) => why(`git commit -m "$(cat <<'EOF'\n${message}\nEOF\n)"`);
  expect([commit('Fix (the) "thing"'), why("ls &>/dev/null")]).toEqual([undefined, undefined]);
  expect(commit(") $(rm x) (")).toContain("do not read");
});

describe("grants", () => {
  test("a chain is offered a grant for just its unlisted programs", () => {
    const { promptOf, grant, why } = machine();
    const line = "git log | sed -n 1p | jq keys > /dev/null";
    const names = ({ scope, widths }) => [scope, ...widths.map((width) => `${width.name} ${width.scope}`)];
    expect(promptOf(line).offers.map(names)).toContainEqual(["exact", "sed exact", "jq exact"]);
    expect(promptOf(line).offers.map(names).at(-1)).toEqual(["program", "sed exact", "jq program"]);
    grant(line, "program");
    expect([why(line), why("ls | jq .a"), why("sed -n 2p")]).toEqual([
      undefined,
      undefined,
      "sed is not listed with these arguments",
    ]);
  });

  test("a subcommand's grant takes computed arguments after it, but not in its place", () => {
    const { grant, why, promptOf } = machine([]);
    expect(promptOf('git log "$x"').offers[0].scope).toBe("subcommand");
    grant('git log "$x"', "subcommand");
    expect([why("git log $y"), why("git $y log")]).toEqual([undefined, expect.stringContaining("git is not listed")]);
  });

  test("none is offered for an interpreter whose code is piped in", () => {
    expect(machine(["echo"]).promptOf("echo 1 | python3").offers).toEqual([]);
  });

  test.each(["Cellar/tool/VERSION", ".nvm/versions/node/vVERSION", ".local/share/mise/installs/tool/VERSION"])(
    "one in %s outlasts an upgrade, but not a link pointed elsewhere",
    (folder) => {
      const root = scratchDir();
      const install = (version, where = folder) => {
        const bin = join(root, where.replace("VERSION", version), "bin");
        mkdirSync(bin, { recursive: true });
        writeFileSync(join(bin, "tool"), "", { mode: 0o755 });
        Bun.spawnSync(["ln", "-sf", join(bin, "tool"), join(root, "tool")]);
      };
      const { grant, why } = machine([]);
      install("1.2.3");
      grant(`${root}/tool`, "program");
      install("2.0.1_1");
      expect(why(`${root}/tool a`)).toBeUndefined();
      for (const elsewhere of [`other/${folder}`, "Cellar/other/VERSION", "pkg/VERSION"]) {
        install("1.2.3", elsewhere);
        expect(why(`${root}/tool a`)).toContain("not listed");
      }
    },
  );
});
