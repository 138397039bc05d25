import type { Rule } from "../../policy/rules/rule-set.ts";
import { shellQuote } from "../../shell/word.ts";
import { addRule, removeRule } from "../../state/rules-edit.ts";
import { State } from "../../state/state.ts";
import { usageError } from "../grammar/arguments.ts";
import { type Context, command, type Group, option } from "../grammar/command.ts";
import { printList, printResult } from "../output.ts";

const DECISIONS = ["deny", "ask"];

const wordsOf = ({ argv }: Rule): string => argv.map(shellQuote).join(" ");
const describe = (rule: Rule): string => `${rule.decision} ${wordsOf(rule)}${rule.agent ? `, for ${rule.agent}` : ""}`;

async function audited<T>({ profile, env }: Pick<Context, "profile" | "env">, change: () => Promise<T>): Promise<T> {
  using state = new State(profile, env);
  let result: T | undefined;
  await state.changes.edit("cli", async () => {
    result = await change();
  });
  return result as T;
}

const list = command({
  description: "Show the rules, with their numbers",
  examples: ["rules list", "rules list --json"],
  async run({ profile, env, json }) {
    using state = new State(profile, env);
    const rules = state.rules().all;
    const rows = rules.map((rule) => [
      String(rule.number),
      rule.decision,
      rule.agent ?? "*",
      wordsOf(rule),
      rule.reason ?? "",
    ]);
    printList({ json, env }, rules, ["N", "DECISION", "AGENT", "COMMAND", "REASON"], rows, "There are no rules.");
  },
});

const add = command({
  description: "Forbid a command, or make it wait for you",
  examples: ["rules add deny --reason 'I push myself' -- git push", "rules add ask --agent main -- rm -rf"],
  rest: "the program and its arguments",
  args: {
    decision: { type: "positional", required: true, choices: DECISIONS, description: "deny or ask" },
    reason: option("text", "Shown to you and to the agent"),
    agent: option("id", "Bind only this agent"),
  },
  ownerOnly: true,
  async run(context) {
    const { args, rest, profile } = context;
    if (!DECISIONS.includes(args.decision.trim().toLowerCase())) throw usageError("A rule is deny or ask.");
    if (rest.length === 0) throw usageError('Put the program and its arguments after "--".');
    const typed = { decision: args.decision, argv: rest, reason: args.reason?.trim() || undefined, agent: args.agent };
    const rule = await audited(context, () => addRule(profile, typed));
    printResult(context, rule, [
      [`${rule.changed ? "Added" : "That is already"} rule ${rule.number}: ${describe(rule)}`],
    ]);
  },
});

const remove = command({
  description: "Remove a rule. Those after it move up",
  examples: ["rules remove 2"],
  args: { n: { type: "positional", required: true, description: "A number from rules list" } },
  ownerOnly: true,
  async run(context) {
    if (!/^\d{1,9}$/.test(context.args.n.trim())) throw usageError('Give a number from "rules list".');
    const number = Number(context.args.n);
    const rule = await audited(context, () => removeRule(context.profile, number));
    printResult(context, rule ?? { number }, [
      [`Removed rule ${number}${rule ? `: ${describe(rule)}` : ", which was broken."}`],
    ]);
  },
});

export default {
  description: "Forbid commands, or have them wait for you. The app need not run",
  commands: { list, add, remove },
  fallback: "list",
} satisfies Group;
