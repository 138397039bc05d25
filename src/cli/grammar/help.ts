import { type CommandDef, renderUsage } from "citty";
import type { Environment } from "../../state/profile.ts";
import { COMMANDS } from "../commands.ts";
import { usesColour } from "../output.ts";
import { type Binary, type Command, GLOBAL_FLAGS, type Group } from "./command.ts";

const DESCRIPTION = "Lends this computer to an OpenClaw agent, on the owner's terms";

function summaries(commands: Iterable<[string, Command | Group]>): Record<string, CommandDef> {
  return Object.fromEntries([...commands].map(([name, { description }]) => [name, { meta: { description } }]));
}

export async function loadAllCommands(): Promise<[string, Command | Group][]> {
  return Promise.all(Object.entries(COMMANDS).map(async ([name, load]) => [name, (await load()).default]));
}

export async function helpText(
  binary: Binary,
  path: string[],
  target: Command | Group | undefined,
  env: Environment,
): Promise<string> {
  const leaf = target && "run" in target ? target : undefined;
  const group = target && "commands" in target ? Object.entries(target.commands) : undefined;
  const usage = await renderUsage({
    meta: { name: [binary, ...path].join(" "), description: target?.description ?? DESCRIPTION },
    args: { ...leaf?.args, ...GLOBAL_FLAGS },
    subCommands: leaf ? undefined : summaries(group ?? (await loadAllCommands())),
  });
  const examples = leaf?.examples ?? group?.flatMap(([, command]) => command.examples.slice(0, 1)) ?? [];
  const sections = [
    usage.trimEnd(),
    examples.length > 0 && `EXAMPLES\n\n${examples.map((line) => `  ${binary} ${line}`).join("\n")}`,
  ];
  const text = sections.filter(Boolean).join("\n\n");
  return usesColour(env) ? text : Bun.stripANSI(text).replace(/ +$/gm, "");
}
