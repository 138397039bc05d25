import { codeOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import type { RunPayload } from "../ipc/exec-wire.ts";
import type { ApprovalsDocument } from "../policy/document.ts";
import { filterOverrides, type Variables } from "../policy/environment.ts";
import { grantFor, NO_GRANT, withGrant, withUsage } from "../policy/grants.ts";
import { launchArgv } from "../policy/launch-argv.ts";
import { Refusal } from "../policy/refusal.ts";
import type { RunRequest } from "../policy/request.ts";
import { type PolicySnapshot, snapshotHolds, takeSnapshot } from "../policy/snapshot.ts";
import { shellQuote, valuesOf } from "../policy/word.ts";
import { type RunOptions, runCommand } from "../process/run.ts";
import { type Binding, bindingOf, checkBindableDirectory, checkUnchanged } from "./binding.ts";
import { asRefusal, type Judge, type Judgement } from "./judge.ts";
import { verifyPlan } from "./prepare.ts";
import type { AskOwner, Prompt } from "./prompt.ts";

const TIMEOUT_EXIT_CODE = 124;

/** What only the app can offer. */
export interface Abilities {
  ask?: AskOwner;
  canRecordScreen?(): Promise<boolean>;
}

export type Caller = Pick<RunOptions, "signal" | "onOutput">;

type Launch = { kind: "launch"; argv: string[]; cwd: string; env: Variables };
type Question = { kind: "question"; prompt: Prompt; snapshot: PolicySnapshot; binding: Binding; reasons: string[] };

/** Judges a request, asks the owner if the verdict says so, and runs it. */
export class Executor {
  constructor(
    private readonly judge: Judge,
    private readonly abilities: Abilities = {},
  ) {}

  /** A command that fails is a result. One that does not start because of policy is a Refusal. */
  async run(request: RunRequest, caller: Caller): Promise<RunPayload> {
    try {
      return await spawn(await this.clear(request, caller.signal), request.timeoutMs, caller);
    } catch (cause) {
      const error = asRefusal(cause);
      // The arguments may hold a secret, so only the program is logged.
      if (error instanceof Refusal)
        log.info(`Refused ${request.command.words[0]?.value} (${error.code}): ${error.detail}`);
      throw error;
    }
  }

  private async clear(request: RunRequest, signal: AbortSignal): Promise<Launch> {
    const { plan, approval } = request;
    if (request.needsScreenRecording && !(await this.abilities.canRecordScreen?.())) {
      throw new Refusal("screen-recording", "the screen cannot be recorded here");
    }
    const planned = plan && (approval || plan.mutableFileOperand);
    const binding = planned
      ? await verifyPlan(plan, approval, this.judge.situate(request.command, request.cwd))
      : undefined;
    const first = await this.admit(request, binding, signal);
    if (first.kind === "launch") return first;

    if (!this.abilities.ask) throw new Refusal("approval-required", first.reasons.join("; "));
    const decision = await this.abilities.ask(first.prompt, signal);
    if (decision === "deny") throw new Refusal("user-denied", "denied at the prompt");
    const approved = { ...request, cwd: first.prompt.cwd, approval: { kind: decision, snapshot: first.snapshot } };
    const second = await this.admit(approved, first.binding, signal);
    if (second.kind === "launch") return second;
    throw new Refusal("approval-required", second.reasons.join("; "));
  }

  /** The verdict and its grants are one transaction, and the spawn follows in the same turn of the event loop. */
  private admit(request: RunRequest, binding: Binding | undefined, signal: AbortSignal): Promise<Launch | Question> {
    return this.judge.state.approvals.update(({ document }, save) => {
      const judgement = this.judge.judge(request, document);
      const { verdict, command, where } = judgement;
      const { approval, agentId } = request;
      if (approval?.snapshot && !snapshotHolds(approval.snapshot, document, agentId)) {
        throw new Refusal("policy-changed", "the policy changed after the approval was asked for");
      }
      if (verdict.kind === "deny") throw new Refusal(verdict.refusal, verdict.reasons.join("; "));
      if (binding) checkUnchanged(binding, bindingOf(command, where));
      if (verdict.kind === "allow" && (verdict.basis !== "full" || approval))
        checkBindableDirectory(request.cwd ?? ".");
      if (!judgement.directoryExists) {
        throw new Refusal(verdict.kind === "ask" ? "cwd-unbound" : "cwd-missing", `${where.cwd} is not a directory`);
      }
      const overrides = filterOverrides(request.env, command.startsShell).accepted;
      if (verdict.kind === "ask") return question(request, judgement, document, overrides);

      const now = Date.now();
      const used = withUsage(document, command, verdict.covers, now);
      const grant = approval?.kind === "allow-always" ? grantFor(command, judgement.policy.strictInlineEval) : NO_GRANT;
      save(agentId === undefined ? used : withGrant(used, agentId, grant, command.text, now));
      return {
        kind: "launch",
        argv: launchArgv(command, verdict),
        cwd: where.cwd,
        env: this.judge.environment(where, overrides),
      };
    }, signal);
  }
}

function question(
  request: RunRequest,
  judgement: Judgement,
  document: ApprovalsDocument,
  overrides: Variables,
): Question {
  const { command, where, policy, verdict } = judgement;
  const grantHelps = request.agentId !== undefined && policy.ask.value !== "always";
  const offersAlways = grantHelps && grantFor(command, policy.strictInlineEval).patterns.length > 0;
  const prompt: Prompt = {
    command: valuesOf(command.words).map(shellQuote).join(" "),
    cwd: where.cwd,
    programs: [...new Set(command.steps.flatMap((step) => command.files.get(step.program)?.realPath ?? []))],
    agentId: request.agentName,
    sessionKey: request.sessionKey,
    variables: Object.keys(overrides),
    choices: offersAlways ? ["allow-once", "allow-always", "deny"] : ["allow-once", "deny"],
  };
  const snapshot = takeSnapshot(document, request.agentId);
  return { kind: "question", prompt, snapshot, binding: bindingOf(command, where), reasons: verdict.reasons };
}

async function spawn({ argv, cwd, env }: Launch, timeoutMs: number | undefined, caller: Caller): Promise<RunPayload> {
  try {
    const { exitCode, signal, timedOut, stdout, stderr } = await runCommand({ argv, cwd, env, timeoutMs, ...caller });
    if (timedOut) return { exitCode: TIMEOUT_EXIT_CODE, timedOut, success: false, stdout, stderr };
    return { exitCode, timedOut, success: exitCode === 0, stdout, stderr, signal };
  } catch (error) {
    const launchError = codeOf(error);
    if (caller.signal.aborted || !launchError?.startsWith("E")) throw error;
    return launchFailure(launchError);
  }
}

export function launchFailure(launchError: string): RunPayload {
  const error = `Command failed during launch or output capture (${launchError})`;
  return { timedOut: false, success: false, stdout: "", stderr: "", error, launchError };
}
