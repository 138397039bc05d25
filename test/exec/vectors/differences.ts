// Every way in which we answer a recorded `systemRun` case differently, and what we answer instead.
import { readFileSync } from "node:fs";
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

/** A chain whose programs can all be bound may be approved, but only once: nothing is stored. */
const approvedOnce = (stdout) => (recorded) => {
  const { command, cwd, agentId } = recorded.params;
  const execPolicy = recorded.document.defaults;
  const policySnapshot = { ...execPolicy, askFallback: "deny", autoAllowSkills: false, allowlistRules: [] };
  const texts = { commandText: commandText(command), commandPreview: command[2] };
  const plan = { argv: command, cwd, ...texts, agentId, sessionKey: null, policySnapshot };
  const payload = { plan, execPolicy, allowAlwaysCoverage: { complete: false, patterns: [] } };
  return { prepare: { ok: true, payload }, ...finished(recorded, stdout), allowlistAfter: [] };
};

const BY_ID = {
  // Leaving the agent out is no way round main's policy.
  "agent-158": refused("security=deny", "SYSTEM_RUN_DISABLED: security=deny"),
  // We keep 1 MiB of each stream, where upstream keeps 200,000 bytes of both.
  "request-151": (recorded) => finished(recorded, "x".repeat(300_000), `... (truncated) ${"x".repeat(20_000)}`),
  "approval-192": approvedOnce("a\n\n"),
  "approval-193": approvedOnce("\n"),
};

/** A program that we could replace, as any in the fixture, is tied to its content in the plan itself. */
function withBoundProgram(answer, root) {
  const plan = answer.prepare?.payload?.plan;
  const path = plan?.argv.find((arg, index) => index === 0 && arg.startsWith(root));
  if (path) plan.mutableFileOperand ??= { argvIndex: 0, path, sha256: Bun.SHA256.hash(readFileSync(path), "hex") };
  return answer;
}

export function ourAnswer(recorded, root) {
  if (recorded.id in BY_ID) return BY_ID[recorded.id](recorded);
  // Upstream's allowlist lets these through although what runs is not what was listed.
  if (recorded.doNotCopy) return refused("allowlist-miss", "SYSTEM_RUN_DENIED: allowlist miss")(recorded);
  return withBoundProgram(recorded.local, root);
}
