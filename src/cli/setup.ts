import { command } from "./grammar/command.ts";
import { SETUP_FLAGS } from "./setup/flags.ts";

export default command({
  description: "Go from an install to a working agent. It is safe to run again",
  examples: [
    "setup",
    "setup --yes --local --policy full --folder ~/code/app",
    "setup --yes --ssh-target me@studio.local --token-file ~/token --no-service",
  ],
  args: SETUP_FLAGS,
  ownerOnly: true,
  // Not at the top, since the program's help loads every command.
  run: async (context) => (await import("./setup/run.ts")).runSetup(context),
});
