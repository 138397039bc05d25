import { normalize } from "node:path";
import { asksToLeaveSandbox } from "../policy/confinement.ts";
import type { Ask, Security } from "../policy/document.ts";
import { type Grant, grantFor, NO_GRANT } from "../policy/grants/grants.ts";
import { Refusal } from "../policy/refusal.ts";
import type { Plan, RunRequest } from "../policy/request.ts";
import type { ResolvedCommand } from "../policy/resolved.ts";
import { describeHit } from "../policy/rules/rule-set.ts";
import { takeSnapshot } from "../policy/snapshot.ts";
import { parseCommand } from "../shell/command.ts";
import { valuesOf } from "../shell/word.ts";
import { eventually } from "../state/files/waiting.ts";
import { type Binding, bindingOf, checkUnchanged, scriptsOf } from "./binding.ts";
import type { Judge, Judgement } from "./judge.ts";
import { operandIndexOf, readOperand } from "./operand.ts";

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

/** Upstream has another phrase for it where an approval or the allowlist is involved. */
export function missingDirectory({ cwd }: ResolvedCommand, restricted: boolean): Refusal {
  return new Refusal(restricted ? "cwd-unbound" : "cwd-missing", `${JSON.stringify(cwd)} is not a directory`, {
    tellCaller: true,
  });
}

function keyOf({ argv, cwd, agentId, sessionKey }: Plan): string {
  return Bun.SHA256.hash(JSON.stringify([argv, cwd, agentId ?? null, sessionKey ?? null]), "hex");
}

/**
 * What the Gateway is told of our policy, which it follows. It cannot find programs on this machine, so it is told our
 * verdict: not to ask about what we allow, and to ask about what we would. The run is judged here again anyway.
 */
function policyToReport(
  { policy, verdict }: Judgement,
  caller: CallerPolicy,
  canAskHere: boolean,
): Prepared["execPolicy"] {
  const [security, ask] = [policy.security.value, policy.ask.value];
  // Only our own prompt can say what leaving the sandbox means, and the app may be no approver at this Gateway.
  const asksHere = verdict.kind === "ask" && canAskHere && asksToLeaveSandbox(verdict);
  if (verdict.kind === "ask" && !asksHere && (verdict.hit || security === "full" || ask === "off"))
    return { security, ask: "always" };
  const leavesItToUs = caller.security === "full" && caller.ask !== "always";
  return (verdict.kind === "allow" || asksHere) && security === "allowlist" && leavesItToUs
    ? { security: "full", ask: "off" }
    : { security, ask };
}

/** Turns a request into the plan that the Gateway shows to a person, and holds the run to what they were shown. */
export class Preparer {
  /** A plan has room for one file, so the rest of what it was about is kept here. */
  private readonly bindings = new Map<string, Binding>();

  constructor(
    private readonly judge: Judge,
    /** Absent where this process never has anybody to ask. */
    private readonly canAsk: (() => boolean) | undefined,
  ) {}

  async prepare(request: RunRequest, caller: CallerPolicy, signal: AbortSignal): Promise<Prepared> {
    await this.judge.confinement.probe(request);
    const { document } = await this.judge.state.approvals.read(signal);
    const judgement = await eventually(() => this.judge.judge(request, document), signal);
    const { hit } = judgement.verdict;
    if (hit && (hit.decision === "deny" || !this.canAsk))
      throw new Refusal(hit.decision === "deny" ? "rule-deny" : "approval-required", describeHit(hit), {
        tellCaller: true,
      });

    const execPolicy = policyToReport(judgement, caller, this.canAsk?.() === true);
    const mayAsk =
      caller.strictInlineEval || [execPolicy, caller].some(({ security, ask }) => security !== "full" || ask !== "off");
    if (!judgement.command.cwdExists) throw missingDirectory(judgement.command, mayAsk);
    // A command that we allow keeps its bare name, which an entry may depend on.
    const command =
      mayAsk && execPolicy.security === judgement.policy.security.value
        ? this.pinned(judgement.command)
        : judgement.command;
    const binding = mayAsk ? await eventually(() => bindingOf(command), signal) : undefined;
    const plan: Plan = {
      argv: valuesOf(command.words),
      // The Gateway trims it.
      cwd: /\s$/.test(command.cwd) ? `${command.cwd}/` : command.cwd,
      commandText: command.text,
      commandPreview: command.preview ?? null,
      agentId: request.agentName ?? null,
      sessionKey: request.sessionKey ?? null,
      mutableFileOperand: mayAsk ? await readOperand(command, operandIndexOf(command)) : undefined,
      policySnapshot: takeSnapshot(document, request.agentId),
    };
    this.remember(keyOf(plan), binding);
    // As upstream, no coverage is promised for an interpreter, even where strictInlineEval lets a grant be stored.
    const { complete, patterns } =
      mayAsk && !hit ? grantFor(command, { ...judgement.policy, strictInlineEval: false }) : NO_GRANT;
    const allowAlwaysCoverage = {
      complete,
      patterns: patterns.map(({ pattern, argPattern }) => ({ pattern, argPattern })),
    };
    return { plan, execPolicy, allowAlwaysCoverage };
  }

  /** Refuses a run whose directory or files are no longer those of its plan. Gives the binding that must still hold at the spawn. */
  async verify(
    { plan, approval, command: parsed, cwd }: RunRequest,
    signal?: AbortSignal,
  ): Promise<Binding | undefined> {
    const expected = plan?.mutableFileOperand;
    if (!plan || !(approval || expected)) return undefined;
    const [command, binding] = await eventually(() => {
      const resolved = this.judge.resolve(parsed, cwd);
      return [resolved, bindingOf(resolved)] as const;
    }, signal);
    const prepared = approval && this.bindings.get(keyOf(plan));
    if (prepared) checkUnchanged(prepared, binding);
    else if (approval) {
      const unnamed = scriptsOf(command).some(([word]) => word !== command.words[expected?.argvIndex ?? -1]);
      if (unnamed)
        throw new Refusal("script-unbound", "This node has not prepared the script. Send it again.", {
          tellCaller: true,
        });
    }
    if (expected && !Bun.deepEquals(await readOperand(command, expected.argvIndex), expected))
      throw new Refusal("script-changed", `${expected.path} is not what was approved`);
    return binding;
  }

  private remember(key: string, binding: Binding | undefined): void {
    this.bindings.delete(key);
    if (binding) this.bindings.set(key, binding);
    const [oldest = ""] = this.bindings.keys();
    if (this.bindings.size > MAX_REMEMBERED_PLANS) this.bindings.delete(oldest);
  }

  /** As upstream, an approver sees the path of a program that is named directly. Links stay: a program may go by its name. */
  private pinned(command: ResolvedCommand): ResolvedCommand {
    const [program, ...args] = command.words;
    const isDirect = command.payload === undefined && (command.wrappers.length === 0 || command.hazards.length > 0);
    const file = program && isDirect && command.files.get(program);
    if (!file) return command;
    const path = file.path.includes("..") ? file.path : normalize(file.path);
    return this.judge.resolve(parseCommand([path, ...valuesOf(args)], process.platform), command.cwd);
  }
}
