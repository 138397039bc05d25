import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { asksToLeaveSandbox } from "../policy/confinement.ts";
import { filterOverrides, type Variables } from "../policy/environment.ts";
import { entriesOf, grantFor, NO_GRANT, withGrants, withUsage } from "../policy/grants/grants.ts";
import { launchArgv } from "../policy/launch-argv.ts";
import { describeEach, describeReasons, type Reason } from "../policy/reasons.ts";
import { Refusal } from "../policy/refusal.ts";
import type { RunRequest } from "../policy/request.ts";
import type { ResolvedCommand } from "../policy/resolved.ts";
import { type PolicySnapshot, snapshotHolds, takeSnapshot } from "../policy/snapshot.ts";
import { reach } from "../state/files/protected-places.ts";
import { type Binding, bindingOf, checkUnchanged } from "./binding.ts";
import { FolderQuestions, workingFolderOf } from "./folder-questions.ts";
import type { Judge } from "./judge.ts";
import { missingDirectory } from "./prepare.ts";
import type { AskOwner, Prompt } from "./prompt.ts";
import { promptFor } from "./prompt-for.ts";

/** What only the app can offer. */
export interface Abilities {
  ask?: AskOwner;
  canAsk?(): boolean;
  notify?(title: string, body: string): void;
  /** Whether the owner allowed this run when the Gateway asked. An answer counts once. */
  redeemAnswer?(request: RunRequest): boolean;
  canRecordScreen?(): Promise<boolean>;
  /** Throws while the owner has paused the app. Otherwise gives a signal that a pause aborts too. */
  unlessPaused?(signal: AbortSignal): AbortSignal;
}

export interface Launch {
  kind: "launch";
  argv: string[];
  cwd: string;
  env: Variables;
  reasons: string[];
  confined: boolean;
  /** Where it does its work. */
  folder: string;
  /** Throws if what was approved has changed since. */
  checkBinding?(): void;
}

/** Whoever waits for the verdict. */
export interface Asker {
  signal: AbortSignal;
  /** Called when a question goes to the owner. */
  onWait?(): void;
}

/** There is no such program, so there is nothing to ask about. */
type Missing = { kind: "missing"; program: string };

/** What the owner is asked, and what the answer is bound to. */
type Question = { kind: "question"; prompt: Prompt; snapshot: PolicySnapshot; binding: Binding; reasons: Reason[] };

/** Judges a request, and asks the owner if the verdict says so. */
export class Authorizer {
  readonly folders: FolderQuestions | undefined;

  constructor(
    private readonly judge: Judge,
    private readonly abilities: Abilities,
  ) {
    this.folders = abilities.ask && new FolderQuestions(judge.state, abilities.ask);
  }

  /** What may be started now. Anything else is a Refusal. */
  async authorize(request: RunRequest, asker: Asker, binding?: Binding): Promise<Launch | Missing> {
    if (request.needsScreenRecording && !(await this.abilities.canRecordScreen?.())) {
      throw new Refusal("screen-recording", "the screen cannot be recorded here");
    }
    await this.judge.confinement.probe(request);
    let current: RunRequest = { ...request, answeredHere: this.abilities.redeemAnswer?.(request) };
    let [bound, asked, askedForFolder, reached] = [binding, false, false, false];
    // The policy may change while the owner thinks, so each answer is followed by a new verdict.
    for (;;) {
      const next = await this.admit(current, bound, asker.signal);
      if (next.kind === "missing") return next;
      if (next.kind === "launch") {
        if (!reached && (await this.reachPlaces(current, next, asker.signal))) {
          reached = true;
          continue;
        }
        if (askedForFolder || !(await this.askForFolder(current, next, asker))) return next;
        askedForFolder = true;
      } else {
        const approval = { kind: await this.askForCommand(next, asked, asker), snapshot: next.snapshot };
        current = { ...request, answeredHere: true, cwd: next.prompt.cwd, approval };
        [bound, asked] = [next.binding, true];
      }
    }
  }

  private async askForCommand(
    question: Question,
    askedBefore: boolean,
    { signal, onWait }: Asker,
  ): Promise<"allow-once" | "allow-always"> {
    const { ask, canAsk } = this.abilities;
    const tellCaller = asksToLeaveSandbox(question);
    if (!ask || askedBefore || (tellCaller && canAsk?.() === false))
      throw new Refusal(
        "approval-required",
        describeReasons(question.reasons) + (tellCaller ? ". Nobody can be asked." : ""),
        { tellCaller },
      );
    if (canAsk?.()) onWait?.();
    const decision = await ask(question.prompt, signal);
    if (decision === "deny") throw new Refusal("user-denied", "denied at the prompt");
    return decision;
  }

  /** Those that the checkpoint and the sandbox will read. Tells whether it had to wait, perhaps for the owner. */
  private async reachPlaces(
    { runAs, agentId }: RunRequest,
    { confined }: Launch,
    signal: AbortSignal,
  ): Promise<boolean> {
    if (runAs === "owner") return false;
    const { places } = await this.judge.confinement.load();
    return reach(() => (confined ? places.limits(agentId) : places.hidden()), signal);
  }

  /** Whether there was a question. */
  private async askForFolder(request: RunRequest, launch: Launch, { signal, onWait }: Asker): Promise<boolean> {
    if (!launch.confined || !this.folders || this.abilities.canAsk?.() === false) return false;
    const { places } = await this.judge.confinement.load();
    const folder = places.folderToOffer(launch.folder, request.agentId);
    if (folder === undefined || this.folders.isQuiet(folder)) return false;
    onWait?.();
    await this.folders.settle(folder, request, signal);
    return true;
  }

  /** The verdict and its grants are one transaction. */
  private admit(
    request: RunRequest,
    binding: Binding | undefined,
    signal: AbortSignal,
  ): Promise<Launch | Question | Missing> {
    return this.judge.state.approvals.update(({ document }, save) => {
      const judgement = this.judge.judge(request, document);
      const { verdict, command } = judgement;
      const { approval, agentId } = request;
      if (approval?.snapshot && !snapshotHolds(approval.snapshot, document, agentId)) {
        throw new Refusal("policy-changed", "the policy changed after the approval was asked for");
      }
      const unlisted = verdict.kind === "deny" && verdict.refusal === "allowlist-miss" && request.runAs !== undefined;
      const program = verdict.kind === "ask" || unlisted ? missingProgram(command) : undefined;
      if (program !== undefined) return { kind: "missing", program };
      if (verdict.kind === "deny")
        throw new Refusal(verdict.refusal, describeReasons(verdict.reasons), {
          tellCaller: verdict.hit !== undefined || verdict.refusal === "person-only" || asksToLeaveSandbox(verdict),
        });
      if (binding) checkUnchanged(binding, bindingOf(command));
      if (!command.cwdExists)
        throw missingDirectory(
          command,
          verdict.kind === "ask" || judgement.policy.security.value !== "full" || !!approval,
        );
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
        env: this.judge.environment(command, overrides, judgement.confined),
        confined: judgement.confined,
        folder: workingFolderOf(command),
        checkBinding:
          binding && (() => checkUnchanged(binding, bindingOf(this.judge.resolve(request.command, request.cwd)))),
      };
    }, signal);
  }
}

/** Shell text is left out: a profile or an earlier step may yet supply the name. */
function missingProgram({
  steps: [step],
  payload,
  hazards,
  files,
  cwd,
  cwdExists,
}: ResolvedCommand): string | undefined {
  if (!step || payload !== undefined || hazards.length > 0 || !cwdExists || files.has(step.program)) return undefined;
  const { value } = step.program;
  return value.includes("/") && existsSync(resolve(cwd, value)) ? undefined : value;
}
