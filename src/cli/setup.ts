import type { Group } from "./grammar/command.ts";

export default { description: "Go from an install to a working agent", commands: {} } satisfies Group;
