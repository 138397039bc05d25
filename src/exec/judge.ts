import { basename } from "node:path";
import { type Confined, underSandbox } from "../policy/confinement.ts";
import { decide, underRule, type Verdict } from "../policy/decide.ts";
import type { AllowlistEntry, ApprovalsDocument } from "../policy/document.ts";
import { effectivePolicy, type Policy } from "../policy/effective.ts";
import type { Variables } from "../policy/environment.ts";
import type { RunRequest } from "../policy/request.ts";
import type { ResolvedCommand } from "../policy/resolved.ts";
import type { RuleHit } from "../policy/rules/rule-set.ts";
import { underTouchId } from "../policy/touch-id.ts";
import { callsOf } from "../shell/calls/calls.ts";
import { type ParsedCommand, parseCommand } from "../shell/command.ts";
import { valuesOf } from "../shell/word.ts";
import { searchPathOf } from "../state/search-path.ts";
import type { State } from "../state/state.ts";
import { Aliases } from "./aliases.ts";
import { Confinement } from "./confinement.ts";
import { CommandEnvironment } from "./environment.ts";
import { recallNames } from "./old-grants.ts";
import { locateProgram, resolveCommand } from "./resolve.ts";

interface ByPolicy {
  command: ResolvedCommand;
  policy: Policy;
  verdict: Verdict;
}

export interface Judgement extends ByPolicy, Confined {}

/** The one path from a request to a verdict. It reads, and changes nothing. */
export class Judge {
  readonly confinement: Confinement;
  private readonly commandEnvironment: CommandEnvironment;
  private readonly aliases = new Aliases();
  private readonly recalled = new Map<string, string[]>();

  constructor(readonly state: State) {
    this.confinement = new Confinement(state);
    this.commandEnvironment = new CommandEnvironment(state);
  }

  searchPath(): string {
    return searchPathOf(this.state);
  }

  environment({ searchPath, cwd }: ResolvedCommand, overrides: Variables, confined = false): Variables {
    const inherited = confined ? this.commandEnvironment.inheritedWhenConfined() : this.commandEnvironment.inherited();
    return { ...inherited, ...overrides, OPENCLAW_CLI: "1", PATH: searchPath, PWD: cwd };
  }

  resolve(command: ParsedCommand, cwd = "."): ResolvedCommand {
    const { home, openclawHome } = this.state.profile;
    return resolveCommand(command, { cwd, home, openclawHome, searchPath: this.searchPath() });
  }

  policy(document: ApprovalsDocument, agentId: string | undefined): Policy {
    return { ...effectivePolicy(document, this.state.execConfig(), agentId), recallNames: this.recallNames };
  }

  private readonly recallNames = (grant: AllowlistEntry): string[] =>
    this.recalled.getOrInsertComputed(`${grant.id} ${grant.pattern}`, () => {
      const { database, profile } = this.state;
      return recallNames(grant, database, { cwd: "/", home: profile.home, searchPath: this.searchPath() });
    });

  /** The strictest of the owner's rules that a command meets. Throws while the rules file is broken. */
  ruleFor(command: ResolvedCommand, agentId: string | undefined, rules = this.state.rules()): RuleHit | undefined {
    if (rules.all.length === 0) return undefined;
    return rules.strictest(
      callsOf(valuesOf(command.words), this.aliases.lookup(rules, command), command.feedsInput),
      agentId,
    );
  }

  judge(request: RunRequest, document: ApprovalsDocument): Judgement {
    const judgement = this.judgeByPolicy(request, document);
    const hit = this.ruleFor(judgement.command, request.agentId);
    const ruled = underRule(judgement.verdict, hit, request.answeredHere);
    const verdict = this.state.settings.current()["approvals.touchId"]
      ? underTouchId(ruled, request, (other) => this.judge(other, document).verdict)
      : ruled;
    return { ...judgement, ...underSandbox(verdict, request, this.confinement.facts()) };
  }

  private judgeByPolicy(request: RunRequest, document: ApprovalsDocument): ByPolicy {
    const policy = this.policy(document, request.agentId);
    const judgeAs = (parsed: ParsedCommand, by: Policy): ByPolicy => {
      const command = this.resolve(parsed, request.cwd);
      return { command, policy, verdict: decide(request, command, by) };
    };
    const asSent = judgeAs(request.command, policy);
    const isSettled = ({ verdict }: ByPolicy): boolean =>
      verdict.kind === "allow" && (verdict.listed || request.runAs === "owner");
    if (isSettled(asSent) || policy.security.value === "deny") return asSent;
    // Timed grants are read only now, so that a listed command does not pay for them.
    const timed = this.state.timedGrants.entriesOf(request.agentId);
    const withTimed = { ...policy, allowlist: [...policy.allowlist, ...timed] };
    const judged =
      timed.length > 0 ? { ...asSent, policy: withTimed, verdict: decide(request, asSent.command, withTimed) } : asSent;
    if (isSettled(judged) || !request.fromUpstreamNode) return judged;
    const byName = bareSpellings(asSent).map((command) => judgeAs(command, policy));
    return byName.find(isSettled) ?? judged;
  }
}

/** The same command under each name that PATH resolves to its program, for entries that list a bare name. */
function bareSpellings({ command, policy }: ByPolicy): ParsedCommand[] {
  const [path = "", ...args] = valuesOf(command.words);
  const names = new Set([basename(path), ...policy.allowlist.map(({ pattern }) => pattern.trim())]);
  return [...names]
    .filter(
      (value) => /^[^/=\0]+$/.test(value) && locateProgram({ value, expansion: "none" }, command)?.realPath === path,
    )
    .map((name) => parseCommand([name, ...args], process.platform));
}
