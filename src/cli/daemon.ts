import { runApp } from "../app/app.ts";
import { codeOf, messageOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import { State } from "../state/state.ts";
import { command } from "./command.ts";
import { stopSignal } from "./signals.ts";

export default command({
  description: "Run the app in the foreground",
  examples: ["daemon", "daemon --headless --attach-only"],
  args: {
    headless: { type: "boolean", description: "Open no windows" },
    "attach-only": { type: "boolean", description: "Never start a Gateway" },
    "background-only": {
      type: "boolean",
      description: "Open no window at start-up, which is how the app always starts",
    },
  },
  async run({ args, profile, env, binary }) {
    using state = new State(profile, env);
    // On macOS a permission belongs to the binary that asks for it, and that must be the app's.
    const headless = args.headless === true || (process.platform === "darwin" && binary !== "OpenClaw");
    try {
      await runApp(state, { headless, attachOnly: args["attach-only"] === true }, stopSignal());
    } catch (error) {
      if (codeOf(error) !== "lease_held") throw error;
      log.info(`The app is already running for profile ${profile.name}. ${messageOf(error)}`);
    }
    return 0;
  },
});
