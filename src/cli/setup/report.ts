import type { Level } from "../../diagnose/policy-level.ts";
import type { Step } from "../../setup/step.ts";
import type { Cell } from "../output.ts";

const LABELS: Record<Step["status"], Cell> = {
  ok: { text: "ok     ", colour: "green" },
  changed: { text: "done   ", colour: "green" },
  skipped: "skipped",
  todo: { text: "TO DO  ", colour: "yellow" },
};
const NAME_WIDTH = 7;

const NEXT = [
  ["pause", "Stop the agent at once, until resume"],
  ["changes", "See what it has changed"],
  ["undo", "Take a change back"],
] as const;

/** Each step is printed as it ends, so the columns have fixed widths. */
export function stepRows({ name, status, detail, notes = [] }: Step): Cell[][] {
  return [[LABELS[status], name.padEnd(NAME_WIDTH), detail], ...notes.map((note) => ["", "", note])];
}

function abilities(level: Level, folders: readonly string[], confined: boolean): string[] {
  if (level === "deny") return ['The agent can run nothing here, until "openclaw-mac policy set" allows it.'];
  if (level === "allowlist") return ["The agent can run only the commands on the allowlist."];
  if (level === "ask") return ["The agent can run the commands on the allowlist, and asks you about any other."];
  if (!confined) return ["The agent can run commands here, but no sandbox confines them: see above."];
  return [
    "The agent can run commands here without asking. They cannot read your keys.",
    folders.length > 0
      ? `Of your folders they can change only ${folders.join(", ")}. You are asked before another is added.`
      : "You are asked once for each folder that they may change.",
  ];
}

export function summary(steps: Step[], level: Level, folders: readonly string[], cli: string): string[] {
  const commands = steps.flatMap((step) => step.commands ?? []);
  const statusOf = (name: Step["name"]): string | undefined => steps.find((step) => step.name === name)?.status;
  const left = steps.some(({ status }) => status === "todo") ? "Almost ready: see TO DO above." : "Ready.";
  const width = Math.max(...NEXT.map(([name]) => name.length));
  return [
    "",
    left,
    ...(commands.length > 0
      ? ["On the Gateway's machine, run:", ...commands.map((line) => `  ${line}`), "After that:"]
      : []),
    ...abilities(level, folders, statusOf("sandbox") === "ok"),
    "",
    ...NEXT.map(([name, what]) => `  ${cli} ${name.padEnd(width)}   ${what}`),
  ];
}
