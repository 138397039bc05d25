import { existsSync } from "node:fs";
import { join } from "node:path";
import { writePrivateFile } from "../../../../src/state/files/text.ts";
import { setupUpstream } from "../setup-upstream.ts";
import { OFFLINE_CONFIG, type RealGateway } from "./gateway.ts";
import { startOpenClaw, type UpstreamProcess } from "./process.ts";

export interface NodeHostOptions {
  gateway: Pick<RealGateway, "port" | "token" | "tlsFingerprint">;
  /** For "app", the app's own state directory: the socket and its token are found there. */
  stateDir: string;
  displayName: string;
  /** "app" forwards commands to the exec socket, as upstream does on a Mac. */
  execHost?: "local" | "app";
  args?: string[];
  env?: Record<string, string>;
}

/** Starts upstream's real node host. `operator.waitForNode(displayName)` pairs it. */
export function startUpstreamNodeHost(options: NodeHostOptions): Promise<UpstreamProcess> {
  const { gateway, stateDir, displayName, execHost = "local" } = options;
  const configPath = join(stateDir, "openclaw.json");
  if (!existsSync(configPath)) writePrivateFile(configPath, JSON.stringify(OFFLINE_CONFIG));
  const args = ["node", "run", "--host", "127.0.0.1", "--port", String(gateway.port), "--display-name", displayName];
  if (gateway.tlsFingerprint) args.push("--tls", "--tls-fingerprint", gateway.tlsFingerprint);
  const forwards = execHost === "app";
  const forwarding = { OPENCLAW_NODE_EXEC_HOST: "app" };
  return startOpenClaw(stateDir, [...args, ...(options.args ?? [])], {
    proxyPort: gateway.port,
    nodeFlags: forwards ? ["--import", join(import.meta.dir, "forward-anywhere.mjs")] : [],
    env: { OPENCLAW_GATEWAY_TOKEN: gateway.token, ...(forwards ? forwarding : {}), ...options.env },
  });
}

export interface SocketCall {
  /** "exec" runs a command; "approval" only asks. */
  kind?: "exec" | "approval";
  socketPath: string;
  token: string;
  request: Record<string, unknown>;
  timeoutMs?: number;
  /** Cancels an "exec" as `node.invoke.cancel` would. */
  signal?: AbortSignal;
}

/** What upstream's real exec-socket client returns: null when it got no usable answer. */
export async function callUpstreamSocketClient({ signal, kind = "exec", ...call }: SocketCall): Promise<unknown> {
  const { node, packageDir } = await setupUpstream();
  const child = Bun.spawn([node, join(import.meta.dir, "socket-client.mjs"), packageDir, kind], {
    env: {},
    stdio: ["pipe", "pipe", "pipe"],
  });
  child.stdin.write(`${JSON.stringify(call)}\n`);
  void child.stdin.flush();
  const cancel = (): void => void child.stdin.end();
  if (signal?.aborted) cancel();
  signal?.addEventListener("abort", cancel);
  const [stdout, stderr, exitCode] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
  signal?.removeEventListener("abort", cancel);
  if (exitCode !== 0) throw new Error(`Upstream's socket client failed:\n${stderr}`);
  return JSON.parse(stdout);
}
