import type { Group } from "../grammar/command.ts";

export default { description: "Choose the folders that an agent may change", commands: {} } satisfies Group;
