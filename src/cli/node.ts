import { hostname } from "node:os";
import { codeOf, messageOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import { runNodeHost } from "../node/host.ts";
import { hostTarget, type TargetFlags } from "../node/host-target.ts";
import { adoptOrphans } from "../process/orphans.ts";
import { storedCredentials, withCredentials } from "../service/credentials.ts";
import { State } from "../state/state.ts";
import { integerFlag } from "./grammar/arguments.ts";
import { type Context, command, type Flags, type Group, option, toggle } from "./grammar/command.ts";
import { stopSignal } from "./signals.ts";

export const NODE_FLAGS = {
  host: { type: "string", description: "The Gateway's host (127.0.0.1)" },
  port: { type: "string", description: "The Gateway's port (that of the local Gateway)" },
  "context-path": option("path", "A path to append to the Gateway's address"),
  tls: toggle("Connect with TLS"),
  "tls-fingerprint": option("sha256", "Accept only the certificate with this fingerprint"),
  "display-name": option("name", "The node's name (this computer's)"),
  commands: { type: "string", repeatable: true, valueHint: "a,b", description: "Offer only these commands" },
  "exec-host": {
    type: "enum",
    options: ["app", "local"],
    description: "Forward commands to the app (default), or run them here",
  },
} as const satisfies Flags;

export const PAIR_FLAG = option("code", "Take the address and a first credential from a setup code");

export function targetFlags(args: Context<typeof NODE_FLAGS>["args"], setupCode: string | undefined): TargetFlags {
  return {
    host: args.host,
    port: integerFlag("port", args.port, 1, 65535),
    contextPath: args["context-path"],
    tls: args.tls,
    tlsFingerprint: args["tls-fingerprint"],
    setupCode,
  };
}

const run = command({
  description:
    "Connect to a Gateway and serve its system.* calls. Secrets come from OPENCLAW_GATEWAY_TOKEN or _PASSWORD",
  examples: ["node run --host gateway.local --port 18789", "node run --pair oc-pair://CODE --exec-host local"],
  args: {
    ...NODE_FLAGS,
    pair: PAIR_FLAG,
    "pair-if-needed": option("code", "The same as --pair"),
    service: toggle('Use the secret that "service install" stored; exit 0 if it is refused'),
  },
  ownerOnly: true,
  // Upstream's node host exits 1 for every failure.
  exitCodeOf: () => 1,
  async run({ args, profile, env }) {
    const stored = args.service ? storedCredentials(profile) : {};
    const flags = targetFlags(args, args.pair ?? args["pair-if-needed"] ?? stored.setupCode);
    const names = args.commands.flatMap((list) => list.split(",").map((name) => name.trim())).filter(Boolean);
    const options = {
      ...hostTarget(flags, profile, withCredentials(env, stored)),
      displayName: args["display-name"]?.trim() || hostname(),
      execHost: args["exec-host"] ?? "app",
      only: args.commands.length > 0 ? names : undefined,
    };
    if (options.execHost === "local") await adoptOrphans();
    using state = new State(profile, env);
    try {
      await runNodeHost(state, options, stopSignal());
    } catch (error) {
      // launchd restarts after any status but 0, and the Gateway locks out those who keep guessing.
      if (!args.service || codeOf(error) !== "gateway_auth") throw error;
      log.error(
        `${messageOf(error)} The service stops. Run "openclaw-mac service install --node" with a valid secret.`,
      );
    }
  },
});

export default { description: "The headless node host", commands: { run } } satisfies Group;
