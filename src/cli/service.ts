import { Service } from "../service/service.ts";
import { usageError } from "./grammar/arguments.ts";
import { type Context, command, type Flags, type Group, toggle } from "./grammar/command.ts";
import { hasSecretFlag } from "./grammar/secret-flags.ts";
import { INSTALL_FLAGS, nodeFlagsIn } from "./node/flags.ts";
import { installNodeService } from "./node/install.ts";
import { printResult, warn } from "./output.ts";

const WHICH = { node: toggle("The node host instead of the app") } as const satisfies Flags;

function serviceOf({ args, profile, env }: Context<typeof WHICH>): Service {
  return new Service(args.node ? "node" : "app", profile, env);
}

async function report(context: Context<typeof WHICH>): Promise<void> {
  const status = await serviceOf(context).status();
  const rows = Object.entries(status).flatMap(([key, value]) => (value === null ? [] : [[key, String(value)]]));
  printResult(context, status, rows);
}

const install = command({
  description:
    "Start it now and at every login. The node host's secret may also be in OPENCLAW_GATEWAY_TOKEN or _PASSWORD",
  examples: ["service install", "service install --node --host gateway.local --token-file ~/token"],
  args: { ...WHICH, ...INSTALL_FLAGS },
  ownerOnly: true,
  async run(context) {
    const { args, json } = context;
    if (args.node) {
      const warnings = await installNodeService(context, { remember: false });
      if (!json) warnings.forEach(warn);
    } else if (nodeFlagsIn(args).length > 0 || hasSecretFlag(args) || args.pair !== undefined) {
      throw usageError("Those flags are the node host's. Add --node.");
    } else await serviceOf(context).install({ now: true });
    return report(context);
  },
});

const uninstall = command({
  description: "Stop it, and remove the service and the secret stored for it",
  examples: ["service uninstall", "service uninstall --node"],
  args: WHICH,
  ownerOnly: true,
  async run(context) {
    await serviceOf(context).uninstall({ now: true });
    return report(context);
  },
});

const status = command({
  description: "Show whether it is installed and running",
  examples: ["service status --node --json"],
  args: WHICH,
  run: report,
});

export default {
  description: "Have launchd or systemd run the app or the node host",
  commands: { install, uninstall, status },
  fallback: "status",
} satisfies Group;
