import { codeOf, messageOf } from "../base/failure.ts";
import { isRecord } from "../base/schema.ts";
import { parseReplacement } from "../policy/document.ts";
import { approvalsDifference } from "../state/audit/changes.ts";
import type { Source } from "../state/audit/record.ts";
import type { State } from "../state/state.ts";
import type { Invocation, NodeCommand } from "./command.ts";

type Fields = Record<string, unknown>;

function textOf(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

async function recordRefusedPolicy(state: State, source: Source, { file }: Fields, error: unknown): Promise<void> {
  const proposed = isRecord(file) ? parseReplacement(file) : undefined;
  const stored = await state.approvals.read().catch(() => undefined);
  const change = proposed?.ok && stored ? approvalsDifference(stored.document, proposed.value) : {};
  const reason = messageOf(error).replace(/^Error: INVALID_REQUEST: /, "");
  state.audit.record({ kind: "policy", ...source, command: "approvals", verdict: "deny", reason, ...change });
}

/** Tells each command where its call came from, and records device commands and the calls that are turned away. */
export function audited(commands: readonly NodeCommand[], state: State, origin: Source["origin"]): NodeCommand[] {
  async function run(command: NodeCommand, params: unknown, invocation: Invocation): Promise<unknown> {
    const { name } = command;
    const { url, farEnd } = invocation.endpoint;
    const source = { origin, peer: `Gateway ${URL.parse(farEnd ?? url)?.host || farEnd}` };
    const fields = isRecord(params) ? params : {};
    const perform = (): Promise<unknown> => command.run(params, { ...invocation, source });
    if (command.media) {
      // Of the params, only the action's name is sure to hold nothing private.
      const action = textOf(fields.action)?.match(/^[a-z_]{1,40}$/) ?? [];
      return state.audit.around({ kind: "device", ...source, command: [name, ...action] }, perform);
    }
    try {
      return await perform();
    } catch (error) {
      if (name === "system.execApprovals.set") await recordRefusedPolicy(state, source, fields, error);
      // Any other failure of a run is recorded by whoever judged it.
      else if (name.startsWith("system.run") && codeOf(error) === "INVALID_REQUEST") {
        const argv = Array.isArray(fields.command) ? fields.command.map((word) => textOf(word) ?? "?") : undefined;
        const request = { command: argv, agent: textOf(fields.agentId), cwd: textOf(fields.cwd) };
        state.audit.refused({ ...source, ...request }, (error as Error).cause ?? error);
      }
      throw error;
    }
  }
  return commands.map((command) => ({ ...command, run: (params, invocation) => run(command, params, invocation) }));
}
