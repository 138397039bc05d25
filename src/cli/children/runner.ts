import type { Group } from "../grammar/command.ts";

export default { description: "Start confined commands", commands: {} } satisfies Group;
