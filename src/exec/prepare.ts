import type { ApprovalsDocument, Ask, Security } from "../policy/document.ts";
import { type Grant, grantFor, NO_GRANT } from "../policy/grants/grants.ts";
import { Refusal } from "../policy/refusal.ts";
import type { Approval, Plan, RunRequest, ScriptOperand } from "../policy/request.ts";
import type { ResolvedCommand } from "../policy/resolved.ts";
import { describeHit } from "../policy/rules/rule-set.ts";
import { takeSnapshot } from "../policy/snapshot.ts";
import { parseCommand } from "../shell/command.ts";
import { valuesOf } from "../shell/word.ts";
import { type Binding, bindingOf, checkBindableDirectory, checkUnchanged } from "./binding.ts";
import type { Judge } from "./judge.ts";
import { checkApprover, operandWordOf, readOperand, runsScriptInText, unbindable } from "./operand.ts";

/** Far more than the approvals that can be waiting at once. */
const MAX_REMEMBERED_PLANS = 1024;

/** What the Gateway's side of the policy says. */
export interface CallerPolicy {
  security?: string | null;
  ask?: string | null;
  strictInlineEval?: boolean | null;
}

export interface Prepared {
  plan: Plan;
  execPolicy: { security: Security; ask: Ask };
  allowAlwaysCoverage: Grant;
}

function keyOf({ argv, cwd, agentId, sessionKey }: Plan): string {
  return Bun.SHA256.hash(JSON.stringify([argv, cwd, agentId ?? null, sessionKey ?? null]), "hex");
}

/** Turns a request into the plan that the Gateway shows to a person, and holds the run to what they were shown. */
export class Preparer {
  /** A plan has room for one file, so the rest of what it was about is kept here. */
  private readonly bindings = new Map<string, Binding>();

  constructor(
    private readonly judge: Judge,
    private readonly hasOwner: boolean,
  ) {}

  async prepare(request: RunRequest, caller: CallerPolicy, signal: AbortSignal): Promise<Prepared> {
    const command = this.judge.resolve(request.command, request.cwd);
    const hit = this.judge.ruleFor(command, request.agentId);
    if (!hit) return this.plan(request, command, caller, signal);
    if (hit.decision === "deny" || !this.hasOwner) {
      const refusal = hit.decision === "deny" ? "rule-deny" : "approval-required";
      throw new Refusal(refusal, describeHit(hit), { tellCaller: true });
    }
    try {
      // Told that this node always asks, the agent raises an approval, which the app can answer.
      const prepared = await this.plan(request, command, { ...caller, ask: "always" }, signal);
      return { ...prepared, execPolicy: { ...prepared.execPolicy, ask: "always" }, allowAlwaysCoverage: NO_GRANT };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      // No plan can hold this command, so the app asks when the run arrives.
      return this.plan(request, command, caller, signal);
    }
  }

  private async plan(
    request: RunRequest,
    asSent: ResolvedCommand,
    caller: CallerPolicy,
    signal: AbortSignal,
  ): Promise<Prepared> {
    const { document } = await this.judge.state.approvals.read(signal);
    const policy = this.judge.policy(document, request.agentId);
    const execPolicy = { security: policy.security.value, ask: policy.ask.value };
    const strict = policy.strictInlineEval || caller.strictInlineEval === true;
    const bound = strict || [execPolicy, caller].some(({ security, ask }) => security !== "full" || ask !== "off");

    let command = asSent;
    if (bound) {
      checkBindableDirectory(request.cwd ?? ".");
      this.checkScriptIsGranted(request, command, document);
      command = this.pinned(command);
    } else if (!command.cwdExists) throw new Refusal("cwd-missing", command.cwd, { tellCaller: true });

    const binding = bound ? bindingOf(command) : undefined;
    const plan: Plan = {
      argv: valuesOf(command.words),
      cwd: command.cwd,
      commandText: command.text,
      commandPreview: command.preview ?? null,
      agentId: request.agentName ?? null,
      sessionKey: request.sessionKey ?? null,
      mutableFileOperand: bound ? await bindOperand(command) : undefined,
      policySnapshot: takeSnapshot(document, request.agentId),
    };
    this.remember(keyOf(plan), binding);
    // As upstream, no coverage is promised for an interpreter, even where strictInlineEval lets a grant be stored.
    return { plan, execPolicy, allowAlwaysCoverage: bound ? grantFor(command, false) : NO_GRANT };
  }

  /** Refuses an approved run whose directory or programs are no longer the ones that were prepared here. */
  checkAgainstPrepared({ plan, approval, command, cwd }: RunRequest): void {
    if (!plan || !approval) return;
    const prepared = this.bindings.get(keyOf(plan));
    const now = this.judge.resolve(command, cwd);
    if (prepared) checkUnchanged(prepared, bindingOf(now));
    else if (runsScriptInText(now)) throw new Refusal("script-unbound", "the node has not prepared this script");
  }

  /** Upstream prepares no script in a shell's text, which is how an agent sends one. A granted script must get through. */
  private checkScriptIsGranted(request: RunRequest, command: ResolvedCommand, document: ApprovalsDocument): void {
    if (!runsScriptInText(command)) return;
    const { verdict } = this.judge.judge(request, document);
    if (verdict.kind !== "allow" || verdict.basis !== "allowlist")
      throw unbindable('it runs a script that the owner has not granted, as with "openclaw-mac exec"');
  }

  private remember(key: string, binding: Binding | undefined): void {
    this.bindings.delete(key);
    if (binding) this.bindings.set(key, binding);
    const [oldest = ""] = this.bindings.keys();
    if (this.bindings.size > MAX_REMEMBERED_PLANS) this.bindings.delete(oldest);
  }

  /** As upstream, a program that is named directly is named by its real path from here on. */
  private pinned(command: ResolvedCommand): ResolvedCommand {
    const { words, payload, wrappers, unreadable, files } = command;
    const [program, ...args] = words;
    if (!program || payload !== undefined || (wrappers.length > 0 && !unreadable)) return command;
    const realPath = files.get(program)?.realPath;
    if (!realPath) throw new Refusal("program-missing", `${program.value} was not found`);
    const argv = [realPath, ...valuesOf(args)];
    return this.judge.resolve(parseCommand(argv, undefined, process.platform), command.cwd);
  }
}

async function bindOperand(command: ResolvedCommand): Promise<ScriptOperand | undefined> {
  const word = operandWordOf(command);
  if (!word) return undefined;
  const operand = await readOperand(command, command.words.indexOf(word));
  if (!operand) throw new Refusal("script-missing", `${word.value} cannot be read`);
  return operand;
}

/** Checks the script that a plan names. Gives the binding from before the check, which must still hold at the spawn. */
export async function verifyPlan(
  plan: Plan,
  approval: Approval | undefined,
  command: ResolvedCommand,
): Promise<Binding> {
  const binding = bindingOf(command);
  if (approval) checkApprover(command, approval);
  const expected = plan.mutableFileOperand;
  if (expected) {
    const actual = await readOperand(command, expected.argvIndex);
    if (!Bun.deepEquals(actual, expected))
      throw new Refusal("script-changed", `${expected.path} is not what was approved`);
  } else if (approval && operandWordOf(command)) throw new Refusal("script-unbound", "the plan names no script");
  return binding;
}
