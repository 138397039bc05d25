import { filterOverrides, type Variables } from "../policy/environment.ts";
import { entriesOf, grantFor, NO_GRANT, withGrants, withUsage } from "../policy/grants/grants.ts";
import { launchArgv } from "../policy/launch-argv.ts";
import { describeEach, describeReasons, type Reason } from "../policy/reasons.ts";
import { Refusal } from "../policy/refusal.ts";
import type { RunRequest } from "../policy/request.ts";
import { type PolicySnapshot, snapshotHolds, takeSnapshot } from "../policy/snapshot.ts";
import { type Binding, bindingOf, checkUnchanged } from "./binding.ts";
import type { Judge } from "./judge.ts";
import { missingDirectory } from "./prepare.ts";
import type { AskOwner, Prompt } from "./prompt.ts";
import { promptFor } from "./prompt-for.ts";

/** What only the app can offer. */
export interface Abilities {
  ask?: AskOwner;
  /** Whether the owner allowed this run when the Gateway asked. An answer counts once. */
  redeemAnswer?(request: RunRequest): boolean;
  canRecordScreen?(): Promise<boolean>;
  /** Throws while the owner has paused the app. Otherwise gives a signal that a pause aborts too. */
  unlessPaused?(signal: AbortSignal): AbortSignal;
}

export type Launch = { kind: "launch"; argv: string[]; cwd: string; env: Variables; reasons: string[] };

/** What the owner is asked, and what the answer is bound to. */
type Question = { kind: "question"; prompt: Prompt; snapshot: PolicySnapshot; binding: Binding; reasons: Reason[] };

/** Judges a request, and asks the owner if the verdict says so. */
export class Authorizer {
  constructor(
    private readonly judge: Judge,
    private readonly abilities: Abilities,
  ) {}

  /** What may be started now. Anything else is a Refusal. */
  async authorize(request: RunRequest, signal: AbortSignal, binding?: Binding): Promise<Launch> {
    if (request.needsScreenRecording && !(await this.abilities.canRecordScreen?.())) {
      throw new Refusal("screen-recording", "the screen cannot be recorded here");
    }
    const answeredHere = this.abilities.redeemAnswer?.(request);
    const first = await this.admit({ ...request, answeredHere }, binding, signal);
    if (first.kind === "launch") return first;

    if (!this.abilities.ask) throw new Refusal("approval-required", describeReasons(first.reasons));
    const decision = await this.abilities.ask(first.prompt, signal);
    if (decision === "deny") throw new Refusal("user-denied", "denied at the prompt");
    const approved = {
      ...request,
      answeredHere: true,
      cwd: first.prompt.cwd,
      approval: { kind: decision, snapshot: first.snapshot },
    };
    const second = await this.admit(approved, first.binding, signal);
    if (second.kind === "launch") return second;
    throw new Refusal("approval-required", describeReasons(second.reasons));
  }

  /** The verdict and its grants are one transaction, and the spawn follows in the same turn of the event loop. */
  private admit(request: RunRequest, binding: Binding | undefined, signal: AbortSignal): Promise<Launch | Question> {
    return this.judge.state.approvals.update(({ document }, save) => {
      const judgement = this.judge.judge(request, document);
      const { verdict, command } = judgement;
      const { approval, agentId } = request;
      if (approval?.snapshot && !snapshotHolds(approval.snapshot, document, agentId)) {
        throw new Refusal("policy-changed", "the policy changed after the approval was asked for");
      }
      if (verdict.kind === "deny")
        throw new Refusal(verdict.refusal, describeReasons(verdict.reasons), {
          tellCaller: verdict.hit !== undefined || verdict.refusal === "person-only",
        });
      if (binding) checkUnchanged(binding, bindingOf(command));
      if (!command.cwdExists)
        throw missingDirectory(command, verdict.kind === "ask" || verdict.basis !== "full" || !!approval);
      const overrides = filterOverrides(request.env, command.startsShell).accepted;
      if (verdict.kind === "ask") {
        const prompt = promptFor(request, judgement, Object.keys(overrides), agentId);
        return {
          kind: "question",
          prompt,
          snapshot: takeSnapshot(document, agentId),
          binding: bindingOf(command),
          reasons: verdict.reasons,
        };
      }

      const now = Date.now();
      const used = withUsage(document, command, verdict.covers, now);
      const lasts =
        approval?.kind === "allow-always" &&
        (request.answeredHere || !this.judge.state.settings.current()["policy.remoteLock"]);
      const grant = lasts ? grantFor(command, judgement.policy) : NO_GRANT;
      save(agentId === undefined ? used : withGrants(used, agentId, entriesOf(grant, command.text), now));
      return {
        kind: "launch",
        reasons: describeEach(verdict.reasons),
        argv: launchArgv(command, verdict),
        cwd: command.cwd,
        env: this.judge.environment(command, overrides),
      };
    }, signal);
  }
}
