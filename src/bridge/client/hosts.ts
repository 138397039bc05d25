// Which host serves the client, and why the others do not.
import { join, resolve } from "node:path";
import { codeOf, Failure, messageOf, relayed } from "../../base/failure.ts";
import { expandHome } from "../../state/profile.ts";
import { SettingsFile } from "../../state/settings.ts";
import { bridgeSocketPath } from "../protocol.ts";
import { BridgeClient, socketTransport } from "./client.ts";
import type { LocalOptions } from "./local.ts";

export const LOCAL = "local";
const ALLOW_CLI = '"openclaw-mac settings set bridge.allowOwnCli true"';
/** The socket client's own messages warn that the request may have taken effect, which a handshake cannot. */
const UNANSWERED: Record<string, string> = {
  deadline_passed: "No reply came in time.",
  reply_lost: "It closed the connection without a reply.",
  reply_too_large: "Its reply is too large.",
};

export interface Search extends LocalOptions {
  /** The one socket to use. */
  only?: string;
  /** False leaves only local execution. */
  remote: boolean;
  timeoutMs: number;
}

export interface Host {
  name: string;
  /** Local execution has none. */
  socket?: string;
  ours?: boolean;
}

export type Probe = { client: BridgeClient; unfit?: undefined } | { client?: BridgeClient; unfit: Failure };

/** In the order in which they are tried. */
export function hostsOf({ profile, only, remote }: Search): Host[] {
  if (!remote) return [{ name: LOCAL }];
  const ours = bridgeSocketPath(profile, new SettingsFile(profile).current());
  if (only) {
    const socket = resolve(expandHome(only, profile.home));
    return [{ name: "named socket", socket, ours: socket === ours }];
  }
  const socketOf = (app: string): string => join(profile.home, "Library/Application Support", app, "bridge.sock");
  return [
    { name: "Peekaboo.app", socket: socketOf("Peekaboo") },
    { name: "Claude.app", socket: socketOf("Claude") },
    { name: "OpenClaw.app", socket: ours, ours: true },
    { name: "OpenClaw.app (upstream)", socket: socketOf("OpenClaw") },
    { name: LOCAL },
  ];
}

/** Sends nothing but handshakes. */
export async function probe(
  host: Host,
  search: Search,
  operations: readonly string[],
  held: AsyncDisposableStack,
): Promise<Probe> {
  try {
    const transport = host.socket
      ? socketTransport(host.socket, search.signal)
      : await (await import("./local.ts")).localTransport(search, operations, held);
    const client = await BridgeClient.connect(transport, search.timeoutMs);
    const unfit = client.unfit(operations);
    return unfit ? { client, unfit } : { client };
  } catch (error) {
    search.signal.throwIfAborted();
    return { unfit: explain(host, error) };
  }
}

function explain({ ours }: Host, error: unknown): Failure {
  const code = codeOf(error) ?? "operation_failed";
  if (error instanceof Failure && ["ENOENT", "ECONNREFUSED"].includes(codeOf(error.cause) ?? "")) {
    const advice = ' Start the app, and run "openclaw-mac settings set bridge.enabled true".';
    return new Failure("unreachable", `Nothing is listening.${ours ? advice : ""}`);
  }
  const message = UNANSWERED[code] ?? messageOf(error);
  if (code !== "unauthorized_client") return relayed(code, message);
  const advice = ` To let in this CLI, and so any program of yours that runs it: ${ALLOW_CLI}.`;
  return new Failure(code, `It refuses this CLI (${message.replace(/\.$/, "")}).${ours ? advice : ""}`);
}

/** The first host that can do all of `operations`. */
export async function takeHost(
  search: Search,
  operations: readonly string[],
  held: AsyncDisposableStack,
): Promise<{ name: string; client: BridgeClient }> {
  const reasons: string[] = [];
  let code: Failure["code"] = "unreachable";
  for (const host of hostsOf(search)) {
    const { client, unfit } = await probe(host, search, operations, held);
    if (!unfit) return { name: host.name, client };
    reasons.push(`${search.only ? host.socket : host.name}: ${unfit.message}`);
    if (code === "unreachable") code = unfit.code;
  }
  throw new Failure(code, ["No bridge host can do that.", ...reasons].join("\n"));
}
