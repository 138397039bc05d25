// Rules that the recorded vectors do not reach, on the compiled node host behind a stand-in Gateway.
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { runInApp } from "../../src/api/exec-client.ts";
import { Fixture } from "../exec/vectors/fixture.ts";

let fixture: Fixture;
beforeAll(async () => {
  fixture = await new Fixture().start("app");
});
afterAll(() => fixture[Symbol.asyncDispose]());

/** "$ text" is a shell's command text. Anything else is an argv. */
const argvOf = (line) => (line.startsWith("$ ") ? ["/bin/sh", "-c", line.slice(2)] : line.split(" "));

function play(line, { allowlist = ["tool"], defaults = {}, exec = {}, approval = undefined, ...params } = {}) {
  writeFileSync(fixture.place("home/state/openclaw.json"), JSON.stringify({ tools: { exec } }));
  return fixture.play({
    document: { version: 1, defaults: { security: "allowlist", ...defaults }, agents: { main: { allowlist } } },
    params: { command: argvOf(line), cwd: fixture.place("work"), agentId: "main", ...params },
    approval,
  });
}

async function verdictOf(line, options) {
  const { ok, prepare, events } = await play(line, options);
  if (prepare?.ok === false) return "prepare-refused";
  return ok ? "run" : (events[0]?.payload.reason ?? "invalid");
}

function rules(name, options, linesByVerdict) {
  const rows = Object.entries(linesByVerdict).flatMap(([verdict, lines]) => lines.map((line) => [line, verdict]));
  describe(name, () => {
    test.each(rows)("%j: %s", async (line, verdict) => expect(await verdictOf(line, options)).toBe(verdict));
  });
}

rules("shells and wrappers", undefined, {
  run: ["bash -euo pipefail -c tool", "sh -Cc tool", "$ [ -f file.txt ] && tool", "$ cd sub; tool", "nice -5 tool"],
  "allowlist-miss": ["sh -c -e tool", "sh -c -- tool", "sh +c tool", "$ ! ! tool", "$ [ a", "$ tool $'a'"],
  "approval-required": ["./env tool", "builtin tool"],
});

rules(
  "a lone star",
  { allowlist: ["*"] },
  {
    run: ["xargs tool", "$ find . -maxdepth 0", "$ tool | xargs tool", "$ find . -exec tool {} +", "$ cd sub && ./x"],
    "allowlist-miss": ["$ tool | xargs sudo tool", "$ find . -exec {} +", "$ export A=1", "$ cd $x && ./x", "npx x"],
  },
);

rules("default safe bins", undefined, {
  run: ["head -qn1", "head --lin=1", "tr a/b c", "uniq --group=both", "tr c:/ b", "cut -d/ -f1", "head -20", "tail -5"],
  "allowlist-miss": [
    "head -20 file.txt",
    "tail -5f",
    "cut -d/ -f1 file.txt",
    "tail --f",
    "uniq --group both",
    "./head",
    "sort",
    "grep -e a",
  ],
});

const safeBinProfiles = { cat: { maxPositional: 0, allowedValueFlags: ["--show-all"], deniedFlags: ["--show"] } };
rules(
  "configured safe bins",
  { exec: { safeBins: ["sort", "grep", "cat", "sed"], safeBinProfiles } },
  {
    run: ["sort -k 1", "grep -e a", "grep --exclude=a -e a", "cat --show-a=1"],
    "allowlist-miss": ["sort -o x", "grep a", "grep -e a file.txt", "grep --re a", "cat --show=1", "sed p", "head"],
  },
);

rules(
  "strictInlineEval",
  { defaults: { security: "full" }, exec: { strictInlineEval: true } },
  {
    run: ["python3 -u safe.py", "python3 -V", "sed -n -f file.txt", "find . -maxdepth 0", "sudo python3 safe.py"],
    "approval-required": [
      "python3 -uc 1",
      "node x -e",
      "sed p",
      "sudo python3 -c 1",
      "env -Snode\t-e\t1",
      "xargs tool",
    ],
  },
);

rules(
  "approved by a person",
  { approval: "allow-once" },
  {
    run: [
      "$ other | wc -l",
      "bash --version",
      "$ other $HOME",
      "$ tool",
      "busybox sh -c other",
      "$ other | nosuch",
      "$ other\npython3 safe.py",
    ],
  },
);

for (const approval of ["ask-fallback", "auto-review"]) {
  const defaults = { security: "full", askFallback: "full" };
  rules(
    approval,
    { approval, defaults },
    {
      run: ["$ other"],
      "approval-required": [
        "$ other | wc -l",
        "$ other $HOME",
        "$ other > x",
        "$ python3 safe.py",
        "python3 -c 1",
        "$ eval other",
      ],
    },
  );
}

test.each([
  [{ security: "allowlist" }, "allowlist-miss"],
  [{ mode: "ask" }, "approval-required"],
  [{ mode: "deny" }, "security=deny"],
  [{ mode: "full" }, "run"],
])("tools.exec %j tightens the document: %s", async (exec, verdict) => {
  expect(await verdictOf("other", { defaults: { security: "full" }, exec })).toBe(verdict);
});

test("a skill's program runs unlisted, but only by its bare name", async () => {
  fixture.gateway.replies["skills.bins"] = { bins: ["other"] };
  const defaults = { autoAllowSkills: true };
  expect(await verdictOf("other", { defaults })).toBe("run");
  expect(await verdictOf(fixture.place("bin/other"), { defaults })).toBe("allowlist-miss");
  expect(await verdictOf("other", {})).toBe("allowlist-miss");
});

test("a request cannot hide that it comes from OpenClaw", async () => {
  const { payload } = await play("printenv OPENCLAW_CLI", { allowlist: ["*"], env: { OPENCLAW_CLI: "0" } });
  expect(payload.stdout).toBe("1\n");
});

test("a path from upstream's node matches a bare name only if PATH leads to it", async () => {
  await play("tool");
  const forward = (path) => {
    const fields = { command: [path], rawCommand: path, agentId: "main", sessionKey: "node" };
    return runInApp(fields, { socket: fixture.socket, promptSeconds: 0 });
  };
  expect(await forward(fixture.place("bin/tool"))).toMatchObject({ ok: true });
  expect(await forward(fixture.place("work/tool"))).toMatchObject({ error: { reason: "allowlist-miss" } });
});

test("with strictInlineEval, always is stored for an interpreter's script, though the plan promises nothing", async () => {
  const options = { allowlist: [], exec: { strictInlineEval: true }, approval: "allow-always" };
  const { prepare, allowlistAfter } = await play("python3 safe.py", options);
  expect(prepare.payload.allowAlwaysCoverage).toEqual({ complete: false, patterns: [] });
  expect(allowlistAfter[0]).toMatchObject({ pattern: fixture.place("bin/python3"), source: "allow-always" });
});
