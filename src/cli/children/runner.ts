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
    profile: command({
      description: "Print the Seatbelt profile for these limits",
      examples: [],
      args: { limits: { type: "positional", required: true } },
      rest: "the folders in which sockets can be used",
      async run({ args, rest }) {
        const { profileFor } = await import("../../confine/macos/profile.ts");
        console.log(profileFor(JSON.parse(args.limits), rest));
      },
    }),
    connect: command({
      description: "For selftest: connect to a port on loopback, or to a socket's path, and hang up",
      examples: [],
      args: { target: { type: "positional", required: true } },
      async run({ args: { target } }) {
        const socket = { data(): void {} };
        if (target.startsWith("/")) await Bun.connect({ unix: target, socket });
        else await Bun.connect({ hostname: "127.0.0.1", port: Number(target), socket });
      },
    }),
    serve: command({
      description: "Run the confined commands that arrive on standard input",
      examples: [],
      run: async () => (await import("../../confine/runner/serve.ts")).serve(),
    }),
  },
} satisfies Group;
