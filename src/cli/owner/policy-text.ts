import type { PolicyView } from "../../diagnose/policy.ts";
import type { Explanation } from "../../exec/explain.ts";
import type { Change } from "../../policy/remedy.ts";
import type { Rule } from "../../policy/rules/rule-set.ts";
import type { Cell } from "../output.ts";

const COLOURS = { allow: "green", ask: "yellow", deny: "red" } as const;

function labelled(label: string, lines: readonly string[], colour: "bold" | "yellow" = "bold"): Cell[][] {
  return lines.map((line) => [{ text: label, colour }, line]);
}

function describeRule({ number, decision, argv }: Rule): string {
  return `rule ${number} (${decision} ${argv.join(" ")})`;
}

function describeChange(change: Change): string {
  if (change.kind === "remove-rule") return `remove or narrow ${describeRule(change.rule)} in ${change.where}`;
  if (change.kind === "set") return `set ${change.key} to ${change.value} under ${change.where}`;
  return `add ${JSON.stringify(change.entry)} to the allowlist of ${change.where}`;
}

export function explanationRows({ verdict, confined, reasons, layer, programs, changes }: Explanation): Cell[][] {
  const none = layer ? ["no entry would: install what is missing, or approve each run"] : [];
  return [
    [
      { text: "Verdict", colour: "bold" },
      { text: verdict, colour: COLOURS[verdict] },
    ],
    ...labelled("Sandbox", verdict === "deny" ? [] : [confined ? "confined" : "not confined"]),
    ...labelled("Decided by", layer ? [layer] : []),
    ...labelled("Reason", reasons),
    ...labelled("Program", [...new Set(programs.map(({ name, path }) => `${name}: ${path ?? "not found"}`))]),
    ...labelled("To allow", changes?.map(describeChange) ?? none),
  ];
}

function describeEntry({ section, pattern, argPattern, source }: PolicyView["allowlist"][number]): string {
  const args = argPattern?.startsWith("sha256:") ? "one command line in one directory" : `arguments ${argPattern}`;
  return `${pattern}${argPattern ? `, ${args}` : ""} (${source ? "granted, " : ""}agents.${section})`;
}

export function policyRows({ agent, values, path, allowlist, rules, grants, warnings }: PolicyView): Cell[][] {
  const ruleLines = rules.map((rule) => describeRule(rule) + (rule.reason ? `: ${rule.reason}` : ""));
  const grantLines = grants.map(
    (each) => `${each.id}: ${each.allows}, until ${new Date(each.expiresAtMs).toISOString()}`,
  );
  const warningLines = warnings.map(({ subject, problem, fix }) => `${subject} ${problem}. ${fix}`);
  return [
    ...labelled("Agent", [agent]),
    ...Object.entries(values).flatMap(([name, { value, source }]) => labelled(name, [`${value}, from ${source}`])),
    ...labelled("PATH", [path]),
    // These markers only tell the Gateway of the grant beside them.
    ...labelled("Entry", allowlist.filter(({ pattern }) => !pattern.startsWith("=node-command:")).map(describeEntry)),
    ...labelled("Rule", ruleLines),
    ...labelled("Grant", grantLines),
    ...labelled("Warning", warningLines, "yellow"),
  ];
}
