import type { Group } from "../grammar/command.ts";

export default { description: "Take changes back", commands: {} } satisfies Group;
