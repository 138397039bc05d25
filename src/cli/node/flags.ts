// The node host's flags, and what they mean beside the settings that it remembers.
import type { HostSettings } from "../../node/host-settings.ts";
import type { TargetFlags } from "../../node/host-target.ts";
import { integerFlag, usageError } from "../grammar/arguments.ts";
import { type Context, type Flags, option, toggle } from "../grammar/command.ts";
import { SECRET_FLAGS } from "../grammar/secret-flags.ts";

export const NODE_FLAGS = {
  host: { type: "string", description: "The Gateway's host (127.0.0.1)" },
  port: { type: "string", description: "The Gateway's port (that of the local Gateway)" },
  "context-path": option("path", "A path to append to the Gateway's address"),
  tls: toggle("Connect with TLS"),
  "tls-fingerprint": option("sha256", "Accept only the certificate with this fingerprint"),
  "display-name": option("name", "The node's name"),
  "node-id": option("id", "The instance id that the Gateway is told. It changes no pairing"),
  commands: { type: "string", repeatable: true, valueHint: "a,b", description: "Offer only these commands" },
  "all-commands": toggle("Forget an earlier --commands"),
  "exec-host": {
    type: "enum",
    options: ["app", "local"],
    description: "Forward commands to an app that you run, or run them here. Without it, the app is started",
  },
  "share-installed-apps": toggle("Has no effect"),
} as const satisfies Flags;
export type NodeArgs = Context<typeof NODE_FLAGS>["args"];

export const PAIR_FLAG = option("code", "Take the address and a first credential from a setup code or join URL");

export const INSTALL_FLAGS = { ...NODE_FLAGS, ...SECRET_FLAGS, pair: PAIR_FLAG } as const satisfies Flags;

const NOT_OFFERED: Readonly<Record<string, string>> = {
  "share-installed-apps": "this host does not list the installed apps",
  "session-host": "this host runs no worker sessions",
  ephemeral: "this host runs no worker sessions",
  "desktop-sharing": "this host streams no desktop",
  runtime: "this program brings its own runtime",
  "runtime-path": "this program brings its own runtime",
};

/** A notice for each flag that is taken only because upstream's host has it. */
export function idleFlagNotices(args: Readonly<Record<string, unknown>>): string[] {
  return Object.entries(NOT_OFFERED).flatMap(([name, why]) => (args[name] ? `--${name} has no effect: ${why}.` : []));
}

export function targetFlags(args: NodeArgs, setupCode: string | undefined): TargetFlags {
  return {
    host: args.host,
    port: integerFlag("port", args.port, 1, 65535),
    contextPath: args["context-path"],
    tls: args.tls,
    tlsFingerprint: args["tls-fingerprint"],
    setupCode,
  };
}

/** All but the address, which `hostTarget` works out. */
export function withFlags(saved: HostSettings, args: NodeArgs): HostSettings {
  const narrowed = args.commands.length > 0;
  if (narrowed && args["all-commands"]) throw usageError("--all-commands and --commands cannot go together.");
  const names = args.commands.flatMap((list) => list.split(",").map((name) => name.trim())).filter(Boolean);
  return {
    ...saved,
    displayName: args["display-name"]?.trim() || saved.displayName,
    nodeId: args["node-id"]?.trim() || saved.nodeId,
    commands: narrowed ? names : args["all-commands"] ? undefined : saved.commands,
  };
}

/** Each value is joined to its flag, so that none can be read as another flag. */
export function nodeFlagsIn(args: NodeArgs): string[] {
  return (Object.keys(NODE_FLAGS) as (keyof typeof NODE_FLAGS)[]).flatMap((name) => {
    const value = args[name] ?? [];
    if (typeof value === "boolean") return value ? `--${name}` : `--no-${name}`;
    return [value].flat().map((text) => `--${name}=${text}`);
  });
}
