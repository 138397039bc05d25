import { hostTarget } from "../node/host-target.ts";
import { type Credentials, withCredentials } from "../service/credentials.ts";
import { Service } from "../service/service.ts";
import { secretFromEnvironment } from "../state/config/gateway-secret.ts";
import { usageError } from "./grammar/arguments.ts";
import { type Context, command, type Flags, type Group, toggle } from "./grammar/command.ts";
import { hasSecretFlag, readSecrets, SECRET_FLAGS } from "./grammar/secret-flags.ts";
import { NODE_FLAGS, PAIR_FLAG, targetFlags } from "./node.ts";
import { printResult } from "./output.ts";

const WHICH = { node: toggle("The node host instead of the app") } as const satisfies Flags;

const INSTALL_FLAGS = { ...WHICH, ...NODE_FLAGS, ...SECRET_FLAGS, pair: PAIR_FLAG } as const satisfies Flags;

function serviceOf({ args, profile, env }: Context<typeof WHICH>): Service {
  return new Service(args.node ? "node" : "app", profile, env);
}

async function report(context: Context<typeof WHICH>): Promise<void> {
  const status = await serviceOf(context).status();
  const rows = Object.entries(status).flatMap(([key, value]) => (value === null ? [] : [[key, String(value)]]));
  printResult(context, status, rows);
}

/** Each value is joined to its flag, so that none can be read as another flag. */
function nodeFlagsIn(args: Context<typeof NODE_FLAGS>["args"]): string[] {
  return (Object.keys(NODE_FLAGS) as (keyof typeof NODE_FLAGS)[]).flatMap((name) => {
    const value = args[name] ?? [];
    if (typeof value === "boolean") return value ? `--${name}` : `--no-${name}`;
    return [value].flat().map((text) => `--${name}=${text}`);
  });
}

function credentialsOf({ args, profile, env }: Context<typeof INSTALL_FLAGS>): Credentials {
  if (args.pair === undefined)
    return hasSecretFlag(args) ? readSecrets(args, profile.home) : (secretFromEnvironment(env) ?? {});
  if (hasSecretFlag(args)) throw usageError("--pair brings its own credential, so it takes no token or password.");
  return { setupCode: args.pair };
}

const install = command({
  description:
    "Start it now and at every login. The node host's secret may also be in OPENCLAW_GATEWAY_TOKEN or _PASSWORD",
  examples: ["service install", "service install --node --host gateway.local --token-file ~/token"],
  args: INSTALL_FLAGS,
  ownerOnly: true,
  async run(context) {
    const { args, profile, env } = context;
    const flags = nodeFlagsIn(args);
    if (!args.node && (flags.length > 0 || hasSecretFlag(args) || args.pair !== undefined))
      throw usageError("Those flags are the node host's. Add --node.");
    const credentials = args.node ? credentialsOf(context) : {};
    // A bad address fails here, where somebody reads it, and not in the service's log.
    if (args.node) hostTarget(targetFlags(args, credentials.setupCode), profile, withCredentials(env, credentials));
    await serviceOf(context).install({ now: true, flags, credentials });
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
