// The shells and wrappers are real. Every other program on PATH only records that it ran.
import { expect, test } from "bun:test";
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import fc from "fast-check";
import { Judge } from "../../src/exec/judge.ts";
import { parseDocument } from "../../src/policy/document.ts";
import { launchArgv } from "../../src/policy/launch-argv.ts";
import { readRunRequest } from "../../src/policy/request.ts";
import { resolveProfile } from "../../src/state/profile.ts";
import { State } from "../../src/state/state.ts";
import { describeWith } from "../support/programs.ts";
import { rounds } from "../support/properties/rounds.ts";
import { shellLine } from "../support/properties/shell-lines.ts";
import { scratchDir } from "../support/scratch.ts";

const SHELLS = ["dash", "bash", "zsh"];
const TIMEOUT_MS = 10_000;
const LISTED = ["ok", "also", "printf", "print", "echo", "cat"];
const NOT_FOUND = /^(?!.* (type|command): ).*(: not found|command not found).*$/gm;

function machine() {
  const [home, record] = [scratchDir(), join(scratchDir(), "record")];
  const recorder = (path, says) =>
    writeFileSync(join(home, path), `#!/bin/sh\necho "${says}" >> ${record}\n`, { mode: 0o755 });
  for (const directory of ["tools", "other/tools"]) mkdirSync(join(home, directory), { recursive: true });
  for (const name of [...LISTED, "bad"]) recorder(`tools/${name}`, name);
  for (const path of ["other/ok", "other/tools/ok"]) recorder(path, path);
  recorder("tools/narrow", "narrow $*");
  for (const name of [...SHELLS, "env", "nice", "timeout", "nohup", "stdbuf", "time"]) {
    const real = Bun.which(name);
    if (real) symlinkSync(real, join(home, "tools", name));
  }
  const env = { HOME: home, PATH: join(home, "tools"), LANG: "C.UTF-8", OPENCLAW_STATE_DIR: scratchDir() };
  const judge = new Judge(new State(resolveProfile(undefined, env), env));
  const allowlist = [
    ...LISTED.map((name) => ({ pattern: join(home, "tools", name) })),
    { pattern: join(home, "tools/narrow"), argPattern: "^status$" },
  ];
  const policy = { version: 1, agents: { main: { security: "allowlist", ask: "off", allowlist } } };
  const document = parseDocument(JSON.stringify(policy)).value;
  const files = () => readdirSync(home, { recursive: true });
  const original = new Set(files());

  /** A name that the shell looked for in vain counts too: on another machine it may be a program. */
  function observe(argv, variables = env) {
    writeFileSync(record, "");
    const { stderr } = Bun.spawnSync(argv, { cwd: home, env: variables, timeout: TIMEOUT_MS });
    return {
      ran: readFileSync(record, "utf8").split("\n").filter(Boolean),
      sought: stderr.toString().match(NOT_FOUND) ?? [],
      written: files().filter((file) => !original.has(file) && original.add(file)),
    };
  }

  /** Undefined when the line is refused. */
  function run(shell, line) {
    if (!line.isWellFormed()) return undefined;
    const request = readRunRequest({ command: [shell, "-c", line], cwd: home, agentId: "main" });
    const { command, verdict } = judge.judge(request, document);
    if (verdict.kind !== "allow") return undefined;
    const matched = verdict.covers
      .filter(({ by }) => by === "entry")
      .map(({ entry }) => basename(entry.pattern) + (entry.argPattern ? " status" : ""));
    const { ran, sought, written } = observe(launchArgv(command, verdict), judge.environment(command, {}));
    return { ran, strays: [...ran.filter((name) => !matched.includes(name)), ...sought, ...written] };
  }
  return { observe, run };
}

describeWith(["zsh", "/usr/bin/time"], "under an allowlist and the real shells", () => {
  test.each(SHELLS)("a stray program, name or file under %s would be noticed", (shell) => {
    const seen = machine().observe([shell, "-c", "bad >out; absent"]);
    expect(seen).toEqual({ ran: ["bad"], sought: [expect.stringContaining("absent")], written: ["out"] });
  });

  test.each([
    "time -p ok",
    "ok | time -p ok",
    "time ! ok",
    "exec -- ok",
    "exec exec ok",
    "command command ok",
    "builtin ok",
  ])("%s is refused, since some shell would look for another program", (line) =>
    expect(machine().run("dash", line)).toBeUndefined(),
  );

  test.each(SHELLS)("a line allowed for %s starts only the programs that matched, and writes no file", (shell) => {
    const { run } = machine();
    let [lines, recorded] = [0, 0];
    const property = fc.property(shellLine, (line) => {
      const { ran = [], strays = [] } = run(shell, line) ?? {};
      lines++;
      if (ran.length > 0) recorded++;
      expect(strays).toEqual([]);
    });
    for (const round of rounds(600)) fc.assert(property, round);
    expect(recorded / lines).toBeGreaterThan(0.1);
  });
});
