// Every way in which we answer a recorded `systemRun` case differently, and what we answer instead.

import { readFileSync } from "node:fs";
import { commandMarker, exactArgPattern } from "../../../src/policy/allowlist/entries.ts";
import { commandText } from "../../../src/shell/command.ts";

function event(name, { params }, details) {
  const context = { sessionKey: "node", runId: "r1", host: "node", command: commandText(params.command) };
  return { event: name, payload: { ...context, ...details, suppressNotifyOnExit: false } };
}

const refused = (reason, message) => (recorded) => ({
  ok: false,
  error: { code: "SYSTEM_RUN_DENIED", message },
  events: [event("exec.denied", recorded, { reason })],
});

function finished(recorded, stdout, output = stdout.trim() || stdout) {
  const status = { exitCode: 0, timedOut: false, success: true };
  const payload = { ...status, stdout, stderr: "", error: null };
  return { ok: true, payload, events: [event("exec.finished", recorded, { ...status, output })] };
}

const ran = (stdout) => (recorded) => finished(recorded, stdout);
const MISS = refused("allowlist-miss", "SYSTEM_RUN_DENIED: allowlist miss");

function failed(recorded, { exitCode = undefined, stderr = "", error = null }) {
  const status = { exitCode, timedOut: false, success: false };
  const events = [event("exec.finished", recorded, { ...status, output: (stderr || error).trim() })];
  return { ok: true, payload: { ...status, stdout: "", stderr, error }, events };
}

/** Upstream refuses to prepare these. `granted` has the file and the arguments of each grant that "always" stores. */
const approved =
  (outcome, { granted = [], complete = false, program = undefined, preview = true } = {}) =>
  (recorded, root) => {
    const { cwd, agentId } = recorded.params;
    const argv = recorded.params.command.with(0, program?.replace("ROOT", root) ?? recorded.params.command[0]);
    const execPolicy = recorded.document.defaults;
    const policySnapshot = { ...execPolicy, askFallback: "deny", autoAllowSkills: false, allowlistRules: [] };
    const texts = { commandText: commandText(argv), commandPreview: preview ? argv[2] : null };
    const plan = { argv, cwd, ...texts, agentId, sessionKey: null, policySnapshot };
    const patterns = granted.map(([path, ...args]) => ({
      pattern: `${root}/${path}`,
      argPattern: exactArgPattern(args, cwd),
    }));
    const marker = complete ? [{ pattern: commandMarker("=node-command", plan.commandText) }] : [];
    const allowlistAfter = [...patterns, ...marker].map((entry) => ({ ...entry, source: "allow-always" }));
    const prepare = { ok: true, payload: { plan, execPolicy, allowAlwaysCoverage: { complete, patterns } } };
    return withBoundProgram({ prepare, ...outcome({ params: { command: argv } }), allowlistAfter }, root);
  };

const BY_ID = {
  // Leaving the agent out is no way round main's policy.
  "agent-158": refused("security=deny", "SYSTEM_RUN_DISABLED: security=deny"),
  // We keep 1 MiB of each stream, where upstream keeps 200,000 bytes of both.
  "request-151": (recorded) => finished(recorded, "x".repeat(300_000), `... (truncated) ${"x".repeat(20_000)}`),
  // Text runs unasked when every program in it is covered, and the shell changes nothing.
  "shell-052": ran("\n"),
  "shell-053": ran("\n"),
  "shell-055": (recorded, root) => finished(recorded, `${root}/home\n`),
  "shell-056": (recorded, root) => finished(recorded, `${root}/home\n`),
  "shell-060": ran("\n"),
  "shell-062": (recorded) => failed(recorded, { exitCode: 2, stderr: '/bin/sh: 1: Syntax error: "(" unexpected\n' }),
  "shell-063": ran("\n"),
  "shell-064": ran("\n"),
  "shell-065": ran("\n\n"),
  "shell-085": ran("a\n"),
  "shell-089": ran("\n"),
  "shell-090": ran("a\n"),
  // These files only have the name of a shell.
  "shell-096": MISS,
  "shell-097": MISS,
  // The command runs in the real directory, which is what an approval is bound to.
  "request-146": ran("\n"),
  // Nothing is refused for its form.
  "approval-192": approved(ran("a\n\n"), { granted: [["bin/other", "a"], ["bin/tool"]] }),
  "approval-193": approved(ran("\n"), { granted: [["bin/other"], ["bin/tool"]] }),
  "approval-194": approved(ran("")),
  "approval-195": approved(ran(";\n"), { granted: [["bin/other", ";"]], complete: true }),
  "approval-196": approved(ran("script\n"), { granted: [["work/run.sh"]], complete: true }),
  "approval-197": approved(
    (run) => failed(run, { exitCode: 127, stderr: "/usr/bin/bash: line 1: other: command not found\n" }),
    { program: "/usr/bin/bash", preview: false },
  ),
  "approval-200": approved(ran("-c 1\n"), { program: "ROOT/bin/python3", preview: false }),
  "approval-201": approved(ran("safe.py\n")),
  "approval-202": approved((run) => failed(run, { error: "Command failed during launch or output capture (ENOENT)" }), {
    preview: false,
  }),
};

/** A program that we could replace, as any in the fixture, is tied to its content in the plan itself. */
function withBoundProgram(answer, root) {
  const plan = answer.prepare?.payload?.plan;
  const path = plan?.argv.find((arg, index) => index === 0 && arg.startsWith(root));
  if (path) plan.mutableFileOperand ??= { argvIndex: 0, path, sha256: Bun.SHA256.hash(readFileSync(path), "hex") };
  return answer;
}

export function ourAnswer(recorded, root) {
  if (recorded.id in BY_ID) return BY_ID[recorded.id](recorded, root);
  // Upstream's allowlist lets these through although what runs is not what was listed.
  if (recorded.doNotCopy) return MISS(recorded);
  return withBoundProgram(recorded.local, root);
}
