import type { Caller } from "../api/launch.ts";
import { callApp } from "../api/operation-client.ts";
import { codeOf } from "../base/failure.ts";
import { type Explanation, explain } from "../exec/explain.ts";
import { Judge } from "../exec/judge.ts";
import { checkedGrants, type PolicyWarning, policyWarnings } from "../exec/policy-warnings.ts";
import type { Sourced } from "../policy/effective.ts";
import { idWithoutName } from "../policy/grants/identity.ts";
import { binds, type Rule } from "../policy/rules/rule-set.ts";
import type { ListedGrant } from "../state/grants/grants.ts";
import type { TimedGrant } from "../state/grants/timed.ts";
import { State } from "../state/state.ts";

export interface PolicyView {
  agent: string;
  values: Record<string, Sourced<string | boolean>>;
  path: string;
  allowlist: { section: string; pattern: string; argPattern?: string; source?: string }[];
  rules: Rule[];
  /** The timed ones. A lasting grant is an entry of the allowlist. */
  grants: TimedGrant[];
  warnings: PolicyWarning[];
}

/** A running app looks programs up in its own PATH, which is seldom a terminal's. */
async function stateAsTheAppSeesIt({ profile, env }: Caller): Promise<State> {
  try {
    const PATH = await callApp({ profile, env }, "policy.path", {});
    return new State(profile, { ...env, PATH });
  } catch (error) {
    // With broken settings the app has no PATH to give, and the verdict says what is wrong with them.
    if (codeOf(error) !== "unreachable" && codeOf(error) !== "invalid_file") throw error;
    return new State(profile, env);
  }
}

export async function explainCommand(
  caller: Caller,
  run: { command: string[]; cwd: string },
  agent: string,
): Promise<Explanation> {
  using state = await stateAsTheAppSeesIt(caller);
  return await explain(new Judge(state), run, agent);
}

export async function viewPolicy(caller: Caller, agent: string): Promise<PolicyView> {
  using state = await stateAsTheAppSeesIt(caller);
  const judge = new Judge(state);
  const { document } = await state.approvals.peek();
  const { security, ask, askFallback, autoAllowSkills, strictInlineEval } = judge.policy(document, agent);
  return {
    agent,
    values: {
      security,
      ask,
      askFallback,
      autoAllowSkills,
      strictInlineEval: {
        value: strictInlineEval,
        source: strictInlineEval ? "openclaw.json" : "the built-in default",
      },
      remoteLock: { value: state.settings.current()["policy.remoteLock"], source: "the setting policy.remoteLock" },
    },
    path: judge.searchPath(),
    allowlist: ["*", agent].flatMap((section) =>
      (document.agents[section]?.allowlist ?? []).map(({ pattern, argPattern, source }) => ({
        section,
        pattern,
        argPattern,
        source,
      })),
    ),
    rules: state.rules().all.filter((rule) => binds(rule, agent)),
    grants: state.timedGrants
      .live()
      .filter(({ agentId }) => agentId === agent)
      .map((grant) => ({ ...grant, id: idWithoutName(grant.id) })),
    warnings: await policyWarnings(judge, agent),
  };
}

export async function viewGrants(caller: Caller): Promise<ListedGrant[]> {
  using state = await stateAsTheAppSeesIt(caller);
  return await checkedGrants(new Judge(state));
}
