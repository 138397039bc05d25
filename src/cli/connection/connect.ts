import { messageOf } from "../../base/failure.ts";
import { isRecord } from "../../base/schema.ts";
import type { ConnectParams, Hello } from "../../gateway/protocol.ts";
import { operatorParams } from "../../gateway/protocol.ts";
import { redactUrl } from "../../gateway/url.ts";
import { type Context, command, type Flags, option, toggle } from "../grammar/command.ts";
import { jsonLine } from "../output.ts";
import { findTarget, OPERATOR_SCOPES, parseMode, printLabelled, STANDALONE, TARGET_FLAGS } from "./connect-common.ts";

const DEFAULT_TIMEOUT_MS = 15_000;
const MIN_TIMEOUT_MS = 250;
const MAX_TIMEOUT_MS = 3_600_000;

const FLAGS = {
  ...TARGET_FLAGS,
  mode: option("local|remote", "Which configured Gateway (gateway.mode)"),
  timeout: option("ms", `How long to wait for each answer (${DEFAULT_TIMEOUT_MS})`),
  probe: toggle("Have the Gateway check its health afresh"),
  "client-id": option("id", "The client id to declare (the app's)"),
  "client-mode": option("mode", "The client mode to declare (ui)"),
  "display-name": option("name", "The name to declare (this computer's)"),
  role: { type: "string", description: "The role to ask for (operator)" },
  scopes: option("a,b", "The scopes to ask for (an administrator's)"),
} as const satisfies Flags;

interface Outcome {
  url: string;
  mode: string;
  snapshot?: Hello;
  health?: unknown;
  error?: string;
}

export default command({
  ...STANDALONE,
  ownerOnly: false,
  description: "Connect to a Gateway once, without the app, and report its health",
  examples: ["connect", "connect --url wss://gateway.example.com --token-file ~/token --json"],
  args: FLAGS,
  async run(context) {
    const params = declaration(context.args);
    const { role, client, scopes = [] } = params;
    const outcome = await check(context, params);
    const { url, mode, snapshot, health, error } = outcome;
    const status = error === undefined ? "ok" : "error";
    if (context.json) {
      console.log(jsonLine({ ...outcome, status, role, clientId: client.id, clientMode: client.mode, scopes }, 2));
    } else {
      printLabelled("OpenClaw Gateway Connect", {
        Status: status,
        URL: url,
        Mode: mode,
        Client: `${client.id} (${client.mode})`,
        Role: role,
        Scopes: scopes.join(", "),
        Protocol: snapshot?.protocol,
        Server: snapshot?.server.version,
        Health: health === undefined ? undefined : healthWord(health),
        Error: error,
      });
    }
    return status === "ok" ? 0 : 1;
  },
});

function declaration(args: Context<typeof FLAGS>["args"]): ConnectParams {
  const scopes = args.scopes?.split(/[\s,]+/).filter(Boolean) ?? OPERATOR_SCOPES;
  const { role, client } = operatorParams({ scopes, displayName: args["display-name"] });
  const declared = { id: args["client-id"] ?? client.id, mode: args["client-mode"] ?? client.mode };
  // The Gateway judges these names, and may know more than we do.
  return { role: args.role ?? role, client: { ...client, ...declared }, scopes } as ConnectParams;
}

async function check(context: Context<typeof FLAGS>, params: ConnectParams): Promise<Outcome> {
  const { args } = context;
  const asked = /^\s*-?\d+\s*$/.test(args.timeout ?? "") ? Number(args.timeout) : DEFAULT_TIMEOUT_MS;
  const timeoutMs = Math.min(Math.max(asked, MIN_TIMEOUT_MS), MAX_TIMEOUT_MS);
  const outcome: Outcome = { url: "unknown", mode: args.mode ?? "local" };
  try {
    const target = findTarget(context, parseMode(args.mode));
    outcome.url = redactUrl(target.url);
    outcome.mode = target.mode;
    const connection = await target.connect(params, timeoutMs);
    using _open = { [Symbol.dispose]: connection.close };
    outcome.snapshot = withoutCredentials(connection.hello);
    outcome.health = await connection.request("health", args.probe ? { probe: true } : {}, { timeoutMs });
  } catch (error) {
    outcome.error = messageOf(error);
  }
  return outcome;
}

/** A plugin's address carries a capability token. */
function withoutCredentials(hello: Hello): Hello {
  return { ...hello, auth: hello.auth && { ...hello.auth, deviceToken: undefined }, pluginSurfaceUrls: undefined };
}

function healthWord(health: unknown): string {
  if (!isRecord(health) || typeof health.ok !== "boolean") return "received";
  return health.ok ? "ok" : "error";
}
