import { command, type Group } from "../grammar/command.ts";

export default {
  description: "The processes of the sandbox",
  commands: {
    keep: command({
      description: "On Linux, start runners that can signal one another's commands and nothing else",
      examples: [],
      args: { abi: { type: "positional", required: true } },
      run: async ({ args }) => (await import("../../confine/linux/keeper.ts")).keep(Number(args.abi)),
    }),
    serve: command({
      description: "Run the confined commands that arrive on standard input",
      examples: [],
      run: async () => (await import("../../confine/runner/serve.ts")).serve(),
    }),
  },
} satisfies Group;
