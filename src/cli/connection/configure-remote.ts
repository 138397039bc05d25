import type { ControlRequest } from "../../api/control-wire.ts";
import { messageOf } from "../../base/failure.ts";
import { changesToSet } from "../../gateway/config-edits.ts";
import { directUrl, remoteTransport } from "../../gateway/configured.ts";
import { addressOf, DEFAULT_GATEWAY_PORT } from "../../gateway/url.ts";
import { editConfig } from "../../state/config/edit.ts";
import { type GatewayConfig, gatewayConfigSchema } from "../../state/config/gateway.ts";
import { configReader } from "../../state/config/reader.ts";
import { integerFlag, usageError } from "../grammar/arguments.ts";
import { type Context, command, type Flags } from "../grammar/command.ts";
import { jsonLine, printFailure, warn } from "../output.ts";
import { CREDENTIAL_FLAGS, givenSecrets, printLabelled, STANDALONE } from "./connect-common.ts";

const FLAGS = {
  "ssh-target": { type: "string", valueHint: "user@host[:port]", description: "Reach the Gateway through SSH" },
  "direct-url": { type: "string", valueHint: "url", description: "Reach the Gateway at this ws:// or wss:// address" },
  "local-port": { type: "string", valueHint: "port", description: `The tunnel's port here (${DEFAULT_GATEWAY_PORT})` },
  "remote-port": {
    type: "string",
    valueHint: "port",
    description: `The Gateway's port there (${DEFAULT_GATEWAY_PORT})`,
  },
  identity: { type: "string", valueHint: "path", description: "The SSH key file" },
  "ssh-host-key-policy": { type: "string", valueHint: "strict|openssh", description: "How the host's key is checked" },
  "project-root": { type: "string", valueHint: "path", description: "Accepted for OpenClaw's scripts, and unused" },
  "cli-path": { type: "string", valueHint: "path", description: "Accepted for OpenClaw's scripts, and unused" },
  ...CREDENTIAL_FLAGS,
} as const satisfies Flags;

type Remote = NonNullable<GatewayConfig["remote"]>;

/** `primary set` erases those that are not given again. Here they stay for as long as the host does. */
const CREDENTIALS = ["token", "password", "edgeAuth", "tlsFingerprint"] as const;

export default command({
  ...STANDALONE,
  description: "Write a remote Gateway into openclaw.json, without the app",
  examples: [
    "configure-remote --ssh-target me@gateway.local --token-file ~/token",
    "configure-remote --direct-url wss://gateway.example.com --token-stdin",
  ],
  args: FLAGS,
  async run(context) {
    try {
      report(context, configure(context));
      return 0;
    } catch (error) {
      if (context.json) console.log(jsonLine({ status: "error", error: messageOf(error) }, 2));
      else printFailure("configure-remote", false, "", messageOf(error));
      return 1;
    }
  },
});

/** Returns `gateway.remote` as it now stands. */
function configure(context: Context<typeof FLAGS>): Remote {
  const { args, profile, env } = context;
  const request = { ...routeAskedFor(args), ...givenSecrets(context) };
  for (const kind of ["token", "password"] as const) {
    if (args[kind]) warn(`--${kind} is deprecated: every process can see it. Use --${kind}-file or --${kind}-stdin.`);
  }

  const readConfig = configReader(profile, env, gatewayConfigSchema);
  let dropped: string[] = [];
  editConfig(profile, env, () => {
    const { gateway } = readConfig();
    const moved = changesHost(gateway, request);
    const notGiven = CREDENTIALS.filter((key) => Reflect.get(request, key) === undefined);
    // A tunnel's address has no TLS, and so no pin.
    const kept: string[] = moved ? [] : notGiven.filter((key) => key !== "tlsFingerprint" || request.url);
    dropped = moved ? notGiven.filter((key) => gateway.remote?.[key]) : [];
    // Unlike `primary set`, this command takes an address with a query.
    const edits = changesToSet({ ...request, url: request.url?.split("?")[0] }, gateway, DEFAULT_GATEWAY_PORT);
    if (request.url) edits.push({ path: ["gateway", "remote", "url"], value: request.url });
    return edits.filter(({ path }) => !kept.includes(path.at(-1) ?? ""));
  });
  if (dropped.length > 0) warn(`Removed what belonged to the previous host: ${dropped.join(", ")}.`);
  return readConfig().gateway.remote ?? {};
}

function routeAskedFor(args: Context<typeof FLAGS>["args"]): ControlRequest {
  const operation = "primary.set";
  if (args["direct-url"]?.trim()) return { operation, transport: "direct", url: directUrl(args["direct-url"]) };
  if (!args["ssh-target"]?.trim()) throw usageError("Give --ssh-target or --direct-url.");
  return {
    operation,
    transport: "ssh",
    sshTarget: args["ssh-target"].trim(),
    localPort: integerFlag("local-port", args["local-port"], 1, 65535),
    remotePort: integerFlag("remote-port", args["remote-port"], 1, 65535) ?? DEFAULT_GATEWAY_PORT,
    identityPath: args.identity,
    hostKeyPolicy: args["ssh-host-key-policy"]?.trim().toLowerCase(),
  };
}

/** A secret that was written before any host is meant for the first one. */
function changesHost(old: GatewayConfig, wanted: ControlRequest): boolean {
  const { url = "", sshTarget } = old.remote ?? {};
  if (!url && !sshTarget) return false;
  if (!wanted.url) return remoteTransport(old) !== "ssh" || sshTarget !== wanted.sshTarget;
  if (sshTarget && remoteTransport(old) === "ssh") return true;
  try {
    return new URL(directUrl(url, true)).origin !== new URL(wanted.url).origin;
  } catch {
    return true;
  }
}

function report({ json, profile }: Context<typeof FLAGS>, remote: Remote): void {
  const { transport, url = "", sshTarget, remotePort = addressOf(new URL(url)).port } = remote;
  const sshHostKeyPolicy = sshTarget && (remote.sshHostKeyPolicy ?? "strict");
  const { configPath } = profile;
  const localUrl = transport === "ssh" ? url : undefined;
  // A query may hold a secret.
  const [remoteUrl] = url.split("?");
  if (json) {
    const written = {
      configPath,
      mode: "remote",
      transport,
      sshTarget,
      localUrl,
      remoteUrl,
      remotePort,
      sshHostKeyPolicy,
    };
    console.log(jsonLine({ status: "ok", ...written, onboardingSkipped: true }, 2));
    return;
  }
  printLabelled("OpenClaw Remote Config", {
    Status: "ok",
    Config: configPath,
    Mode: "remote",
    Transport: transport,
    "SSH target": sshTarget,
    "Local URL": localUrl,
    "SSH host-key policy": sshHostKeyPolicy,
    "Remote URL": remoteUrl,
    "Remote port": remotePort,
    Onboarding: "skipped",
  });
}
