import { resolve } from "node:path";
import type { ControlRequest, PrimaryStatus } from "../../api/control-wire.ts";
import { integerFlag, usageError } from "../grammar/arguments.ts";
import { type Context, command, type Flags, type Group, option, toggle } from "../grammar/command.ts";
import { hasSecretFlag, readSecrets, SECRET_FLAGS } from "../grammar/secret-flags.ts";
import { header, printResult } from "../output.ts";
import { CONTROL_FLAGS, type ControlContext, control, errorRows, stateCell } from "./control.ts";

const SSH_FLAGS = {
  "remote-port": option("port", "The Gateway's port on the SSH host (18789)"),
  "local-port": option("port", "The port for this end of the tunnel"),
  identity: option("path", "The SSH key to use"),
  "ssh-host-key-policy": {
    type: "enum",
    options: ["strict", "openssh"],
    description: "Accept only a known host key (default), or follow your SSH configuration",
  },
} as const satisfies Flags;

export const PRIMARY_FLAGS = {
  local: toggle("Use a Gateway on this computer, and start it if need be"),
  "direct-url": option("url", "Connect to this ws:// or wss:// address"),
  "tls-fingerprint": option("sha256", "Accept only this certificate"),
  "ssh-target": option("[user@]host[:port]", "Connect through an SSH tunnel"),
  ...SSH_FLAGS,
  ...SECRET_FLAGS,
} as const satisfies Flags;

function printPrimary(context: ControlContext, primary: PrimaryStatus): void {
  printResult(context, primary, [
    header("MODE", "TRANSPORT", "CONNECTION", "URL"),
    [primary.mode, primary.transport ?? "—", stateCell(primary.connection), primary.url],
    ...errorRows(primary.connection),
  ]);
}

export function primaryRequest({ args, profile }: Context<typeof PRIMARY_FLAGS>): ControlRequest {
  const { "direct-url": url, "ssh-target": sshTarget, "tls-fingerprint": tlsFingerprint, identity } = args;
  if ([args.local, url !== undefined, sshTarget !== undefined].filter(Boolean).length !== 1)
    throw usageError("Give exactly one of --local, --direct-url and --ssh-target.");
  const sshFlag = (Object.keys(SSH_FLAGS) as (keyof typeof SSH_FLAGS)[]).find((name) => args[name] !== undefined);
  if (sshFlag && sshTarget === undefined) throw usageError(`--${sshFlag} needs --ssh-target.`);
  if (tlsFingerprint !== undefined && url === undefined) throw usageError("--tls-fingerprint needs --direct-url.");
  if (args.local && hasSecretFlag(args)) throw usageError("--local takes no secret: it uses the Gateway's own.");

  if (args.local) return { mode: "local" };
  if (url !== undefined) return { transport: "direct", url, tlsFingerprint, ...readSecrets(args, profile.home) };
  return {
    transport: "ssh",
    sshTarget,
    remotePort: integerFlag("remote-port", args["remote-port"], 1, 65535),
    localPort: integerFlag("local-port", args["local-port"], 1, 65535),
    // The app does not share our working directory.
    identityPath: identity?.trim() && !identity.startsWith("~") ? resolve(identity) : identity,
    hostKeyPolicy: args["ssh-host-key-policy"],
    ...readSecrets(args, profile.home),
  };
}

const show = command({
  description: "Show the primary connection",
  examples: ["primary show --json"],
  args: CONTROL_FLAGS,
  run: async (context) => printPrimary(context, (await control(context, "status", {})).primary),
});

const set = command({
  description: "Choose the primary Gateway, and connect to it",
  examples: [
    "primary set --local",
    "primary set --direct-url wss://gateway.example.com --token-file ~/token",
    "primary set --ssh-target me@studio.local --token-stdin",
  ],
  args: { ...PRIMARY_FLAGS, ...CONTROL_FLAGS },
  run: async (context) => printPrimary(context, await control(context, "primary.set", primaryRequest(context))),
});

const reconnect = command({
  description: "Connect again now, without waiting out the pause after a failure",
  examples: ["primary reconnect"],
  args: CONTROL_FLAGS,
  run: async (context) => printPrimary(context, await control(context, "primary.reconnect", {})),
});

const clear = command({
  description: "Disconnect, and forget the primary Gateway with its secrets",
  examples: ["primary clear"],
  args: CONTROL_FLAGS,
  run: async (context) => printPrimary(context, await control(context, "primary.clear", {})),
});

export default {
  description: "The Gateway that this computer serves",
  commands: { show, set, reconnect, clear },
} satisfies Group;
