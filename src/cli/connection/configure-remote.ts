import { messageOf } from "../../base/failure.ts";
import { configureRemote, type PrimaryRequest, type Remote } from "../../gateway/config-edits.ts";
import { addressOf, DEFAULT_GATEWAY_PORT, directUrl } from "../../gateway/url.ts";
import { integerFlag, usageError } from "../grammar/arguments.ts";
import { type Context, command, type Flags, option } from "../grammar/command.ts";
import { jsonLine, printFailure, warn } from "../output.ts";
import { CREDENTIAL_FLAGS, givenSecrets, printLabelled, STANDALONE } from "./connect-common.ts";

const FLAGS = {
  "ssh-target": option("user@host[:port]", "Reach the Gateway through SSH"),
  "direct-url": option("url", "Reach the Gateway at this ws:// or wss:// address"),
  "local-port": option("port", `The tunnel's port here (${DEFAULT_GATEWAY_PORT})`),
  "remote-port": option("port", `The Gateway's port there (${DEFAULT_GATEWAY_PORT})`),
  identity: option("path", "The SSH key file"),
  "ssh-host-key-policy": option("strict|openssh", "How the host's key is checked"),
  "project-root": option("path", "Accepted for OpenClaw's scripts, and unused"),
  "cli-path": option("path", "Accepted for OpenClaw's scripts, and unused"),
  ...CREDENTIAL_FLAGS,
} as const satisfies Flags;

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
      report(context, await configure(context));
      return 0;
    } catch (error) {
      if (context.json) console.log(jsonLine({ status: "error", error: messageOf(error) }, 2));
      else printFailure("configure-remote", false, "", messageOf(error));
      return 1;
    }
  },
});

async function configure(context: Context<typeof FLAGS>): Promise<Remote> {
  const { args, profile, env } = context;
  const request = { ...routeAskedFor(args), ...givenSecrets(context) };
  for (const kind of ["token", "password"] as const) {
    if (args[kind]) warn(`--${kind} is deprecated: every process can see it. Use --${kind}-file or --${kind}-stdin.`);
  }
  const { remote, dropped } = await configureRemote(profile, env, request);
  if (dropped.length > 0) warn(`Removed what belonged to the previous host: ${dropped.join(", ")}.`);
  return remote;
}

function routeAskedFor(args: Context<typeof FLAGS>["args"]): PrimaryRequest {
  if (args["direct-url"]?.trim()) return { transport: "direct", url: directUrl(args["direct-url"]) };
  if (!args["ssh-target"]?.trim()) throw usageError("Give --ssh-target or --direct-url.");
  return {
    transport: "ssh",
    sshTarget: args["ssh-target"].trim(),
    localPort: integerFlag("local-port", args["local-port"], 1, 65535),
    remotePort: integerFlag("remote-port", args["remote-port"], 1, 65535) ?? DEFAULT_GATEWAY_PORT,
    identityPath: args.identity,
    hostKeyPolicy: args["ssh-host-key-policy"]?.trim().toLowerCase(),
  };
}

function report({ json, profile }: Context<typeof FLAGS>, remote: Remote): void {
  const { transport, url = "", sshTarget, remotePort = addressOf(new URL(url)).port } = remote;
  const sshHostKeyPolicy = sshTarget && (remote.sshHostKeyPolicy ?? "strict");
  const { configPath } = profile;
  const localUrl = transport === "ssh" ? url : undefined;
  // A query may hold a secret.
  const [remoteUrl] = url.split("?");
  if (json) {
    const route = { transport, sshTarget, localUrl, remoteUrl, remotePort, sshHostKeyPolicy };
    console.log(jsonLine({ status: "ok", configPath, mode: "remote", ...route, onboardingSkipped: true }, 2));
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
