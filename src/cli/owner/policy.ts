import { explainCommand, viewPolicy } from "../../diagnose/policy.ts";
import { isLevel, LEVEL_NAMES, LEVELS, setPolicyLevel } from "../../diagnose/policy-level.ts";
import { NOT_AGENTS } from "../../policy/request.ts";
import { agentArgv } from "../../shell/command.ts";
import { State } from "../../state/state.ts";
import { cwdFlag, usageError } from "../grammar/arguments.ts";
import { command, type Group, option, RUN_FLAGS } from "../grammar/command.ts";
import { printResult, type Row } from "../output.ts";
import { explanationRows, policyRows } from "./policy-text.ts";

function agentOf(flag = ""): string {
  const id = flag.trim();
  if (!id || NOT_AGENTS.includes(id)) throw usageError(`--agent takes an agent's id, such as main, not "${flag}".`);
  return id;
}

const check = command({
  description: "Say whether a command would run, why, and what would allow it. Runs nothing",
  examples: ["policy check -- git push", "policy check --agent work --cwd ~/project --text 'make && make install'"],
  rest: "the command",
  args: {
    ...RUN_FLAGS,
    text: {
      type: "string",
      valueHint: "line",
      description: "A command line as an agent sends it, in the place of the words after --",
    },
  },
  async run({ args, rest, json, profile, env }) {
    if (args.text !== undefined && rest.length > 0) throw usageError('Give --text or a command after "--", not both.');
    if (!(args.text ?? rest[0])?.trim()) throw usageError('Put the command after "--", or give a line with --text.');
    const argv = args.text === undefined ? rest : agentArgv(args.text, process.platform);
    const agentId = agentOf(args.agent);
    const explanation = await explainCommand({ profile, env }, { command: argv, cwd: cwdFlag(args.cwd) }, agentId);
    printResult({ json, env }, explanation, explanationRows(explanation));
  },
});

const show = command({
  description: "Show an agent's policy, where each value comes from, and what in it has no effect",
  examples: ["policy show", "policy show --agent work --json"],
  args: { agent: RUN_FLAGS.agent },
  async run(context) {
    const view = await viewPolicy(context, agentOf(context.args.agent));
    printResult(context, view, policyRows(view));
  },
});

const set = command({
  description: "Choose what may run. The allowlist and the rules stay, and the app need not run",
  examples: ["policy set ask", "policy set deny --agent work"],
  args: {
    level: { type: "positional", required: true, choices: LEVEL_NAMES, description: "full, ask, allowlist or deny" },
    agent: option("id", "Only for this agent"),
  },
  ownerOnly: true,
  async run({ args, profile, env, json }) {
    const level = args.level.trim().toLowerCase();
    if (!isLevel(level)) throw usageError(`policy set takes ${LEVEL_NAMES.join(", ")}.`);
    // The Gateway names its agents in lower case.
    const agent = args.agent === undefined ? undefined : agentOf(args.agent.toLowerCase());
    using state = new State(profile, env);
    const { changed, notes } = await setPolicyLevel(state, level, agent);
    printResult({ json, env }, { level, agent: agent ?? null, changed, notes }, [
      [
        `The policy${agent ? ` of agent ${agent}` : ""} is ${changed ? "now" : "already"} ${level}: ${LEVELS[level].means}.`,
      ],
      ...notes.map((note): Row => ({ note, colour: "yellow" })),
    ]);
  },
});

export default {
  description: "Choose and explain what may run",
  commands: { check, show, set },
  fallback: "show",
} satisfies Group;
