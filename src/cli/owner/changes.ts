import type { Group } from "../grammar/command.ts";

export default { description: "Show what the agent changed", commands: {} } satisfies Group;
