import { renderUsage } from "citty";
import type { Environment } from "../../state/profile.ts";
import { usesColour } from "../output.ts";
import { type Binary, type Command, GLOBAL_FLAGS, type Group } from "./command.ts";

type Topic = Command | { description: string; commands: Record<string, Command | Group> };

export async function helpText(binary: Binary, path: string[], topic: Topic, env: Environment): Promise<string> {
  const leaf = "run" in topic ? topic : undefined;
  const below = "commands" in topic ? Object.entries(topic.commands) : [];
  const usage = await renderUsage({
    meta: { name: [binary, ...path].join(" "), description: topic.description },
    args: { ...leaf?.args, ...GLOBAL_FLAGS },
    subCommands: leaf
      ? undefined
      : Object.fromEntries(below.map(([name, { description }]) => [name, { meta: { description } }])),
  });
  const examples =
    leaf?.examples ?? below.flatMap(([, each]) => (path.length > 0 && "run" in each ? each.examples.slice(0, 1) : []));
  const sections = [
    usage.trimEnd(),
    examples.length > 0 && `EXAMPLES\n\n${examples.map((line) => `  ${binary} ${line}`).join("\n")}`,
  ];
  const text = sections.filter(Boolean).join("\n\n");
  return usesColour(env) ? text : Bun.stripANSI(text).replace(/ +$/gm, "");
}
