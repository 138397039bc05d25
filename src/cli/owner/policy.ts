import { resolve } from "node:path";
import * as z from "zod/mini";
import { admin } from "../../api/admin.ts";
import { codeOf, Failure } from "../../base/failure.ts";
import { explain } from "../../exec/explain.ts";
import { Judge } from "../../exec/judge.ts";
import { policyWarnings } from "../../exec/policy-warnings.ts";
import { realPathOf } from "../../exec/resolve.ts";
import { NOT_AGENTS } from "../../policy/request.ts";
import { binds } from "../../policy/rules/rule-set.ts";
import { State } from "../../state/state.ts";
import { usageError } from "../grammar/arguments.ts";
import { type Context, command, type Group } from "../grammar/command.ts";
import { jsonLine, printTable } from "../output.ts";
import { explanationRows, type PolicyView, policyRows } from "./policy-text.ts";

const AGENT = { type: "string", valueHint: "id", default: "main", description: "Whose policy applies" } as const;

function agentOf(flag = ""): string {
  const id = flag.trim();
  if (!id || NOT_AGENTS.includes(id)) throw usageError(`--agent takes an agent's id, such as main, not "${flag}".`);
  return id;
}

/** A running app looks programs up in its own PATH, which is seldom a terminal's. */
async function stateAsTheAppSeesIt({ profile, env }: Pick<Context, "profile" | "env">): Promise<State> {
  try {
    const PATH = await admin({ profile, env }, { operation: "policy.path" }, z.string());
    return new State(profile, { ...env, PATH });
  } catch (error) {
    // With broken settings the app has no PATH to give, and the verdict says what is wrong with them.
    if (codeOf(error) !== "unreachable" && codeOf(error) !== "invalid_file") throw error;
    return new State(profile, env);
  }
}

const check = command({
  description: "Say whether a command would run, why, and what would allow it. Runs nothing",
  examples: ["policy check -- git push", `policy check --agent work --cwd ~/project -- sh -c 'make && make install'`],
  rest: "the command",
  args: {
    agent: AGENT,
    cwd: { type: "string", valueHint: "dir", description: "The working directory (the current one)" },
  },
  async run({ args, rest, json, profile, env }) {
    if (!rest[0]?.trim()) throw usageError('Put the command after "--".');
    const agentId = agentOf(args.agent);
    const cwd = realPathOf(resolve(args.cwd ?? "."), "directory");
    if (!cwd) throw new Failure("cwd-unavailable", `The directory ${args.cwd} does not exist or cannot be entered.`);
    using state = await stateAsTheAppSeesIt({ profile, env });
    const explanation = await explain(new Judge(state), { command: rest, cwd }, agentId);
    if (json) console.log(jsonLine(explanation));
    else printTable(explanationRows(explanation), env);
    return 0;
  },
});

const show = command({
  description: "Show an agent's policy, where each value comes from, and what in it has no effect",
  examples: ["policy show", "policy show --agent work --json"],
  args: { agent: AGENT },
  async run({ args, json, profile, env }) {
    const agent = agentOf(args.agent);
    using state = await stateAsTheAppSeesIt({ profile, env });
    const judge = new Judge(state);
    const { document } = await state.approvals.peek();
    const { security, ask, askFallback, autoAllowSkills, strictInlineEval } = judge.policy(document, agent);
    const view: PolicyView = {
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
      grants: state.timedGrants.live().filter(({ agentId }) => agentId === agent),
      warnings: await policyWarnings(judge, agent),
    };
    if (json) console.log(jsonLine(view));
    else printTable(policyRows(view), env);
    return 0;
  },
});

export default {
  description: "Explain what may run, and why",
  commands: { check, show },
  fallback: "show",
} satisfies Group;
