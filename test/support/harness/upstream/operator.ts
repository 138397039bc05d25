import { messageOf } from "../../../../src/base/failure.ts";
import { VERSION } from "../../../../src/base/version.ts";
import type { EventListener, RequestOptions } from "../../../../src/gateway/channel.ts";
import { type Connection, connectGateway } from "../../../../src/gateway/connection.ts";
import { GatewayError } from "../../../../src/gateway/errors.ts";
import type { Endpoint } from "../../../../src/gateway/socket.ts";

/** Lets the inner deadline, which has the better message, pass first. */
const MARGIN_MS = 5000;

export interface NodeRow {
  nodeId: string;
  displayName?: string;
  platform?: string;
  connected: boolean;
  approvalState: string;
  caps: string[];
  commands: string[];
  permissions?: Record<string, boolean>;
}

export interface RunResult {
  exitCode?: number;
  timedOut: boolean;
  success: boolean;
  stdout: string;
  stderr: string;
  error: string | null;
}

export type Decision = "allow-once" | "allow-always" | "deny";

export interface RunOptions {
  /** "if-asked" approves once if the node demands it, "never" leaves that refusal to the caller; a decision always approves first. */
  approval?: "if-asked" | "never" | Exclude<Decision, "deny">;
  timeoutMs?: number;
  cwd?: string;
  env?: Record<string, string>;
  rawCommand?: string;
  agentId?: string;
  sessionKey?: string;
  needsScreenRecording?: boolean;
}

export interface ApprovalRequest {
  id: string;
  request: { command: string; nodeId?: string; sessionKey?: string };
}

/** The node's own error behind a failed `invoke`. */
export function nodeErrorOf(error: unknown): { code: string; message: string } | undefined {
  return error instanceof GatewayError ? (error.details.nodeError as { code: string; message: string }) : undefined;
}

/** An administrator of a scratch Gateway. It approves whatever it finds, so never aim it at one in real use. */
export class Operator {
  private constructor(readonly connection: Connection) {}

  static async connect(endpoint: Endpoint, token: string): Promise<Operator> {
    const client = { id: "gateway-client", mode: "backend", version: VERSION, platform: process.platform } as const;
    const params = { role: "operator" as const, client, scopes: ["operator.admin"], caps: ["exec-approvals"] };
    return new Operator(await connectGateway({ endpoint, params, auth: { token } }));
  }

  request<T = unknown>(method: string, params?: unknown, options?: RequestOptions): Promise<T> {
    return this.connection.request(method, params, options) as Promise<T>;
  }

  onEvent(listener: EventListener): () => void {
    return this.connection.onEvent(listener);
  }

  close(): void {
    this.connection.close();
  }

  /** One pass over the queues: devices, then the commands that nodes declare. */
  async approveAllPending(queues = ["device", "node"]): Promise<void> {
    for (const queue of queues) {
      const { pending } = await this.request<{ pending: { requestId: string }[] }>(`${queue}.pair.list`);
      for (const { requestId } of pending) {
        await this.request(`${queue}.pair.approve`, { requestId }).catch((error: unknown) => {
          // A node that reconnects replaces its request.
          if (!/unknown requestId/i.test(messageOf(error))) throw error;
        });
      }
    }
  }

  async nodes(): Promise<NodeRow[]> {
    return (await this.request<{ nodes: NodeRow[] }>("node.list")).nodes;
  }

  /** Approves pairings until the node with this display name or id, or that passes this test, can be invoked. */
  async waitForNode(match: string | ((node: NodeRow) => boolean), timeoutMs = 90_000): Promise<NodeRow> {
    const matches = (node: NodeRow): boolean =>
      typeof match === "string" ? node.displayName === match || node.nodeId === match : match(node);
    const deadline = performance.now() + timeoutMs;
    while (performance.now() < deadline) {
      await this.approveAllPending();
      const node = (await this.nodes()).find(
        (row) => row.connected && row.approvalState === "approved" && matches(row),
      );
      if (node && (await this.takesCalls(node.nodeId))) return node;
      await Bun.sleep(50);
    }
    throw new Error(`No node matching ${match} connected within ${timeoutMs} ms.`);
  }

  /** The Gateway lists a node before it passes calls on to it. The node need not answer, nor offer this command. */
  private takesCalls(nodeId: string): Promise<boolean> {
    return this.invoke(nodeId, "system.which", { bins: ["sh"] }, { timeoutMs: 250 }).then(
      () => true,
      (error: unknown) =>
        error instanceof GatewayError &&
        error.details.nodeCommandDispatched !== false &&
        error.details.code !== "PAIRING_CHANGED" &&
        !error.message.includes("requires a current worker publication"),
    );
  }

  async setupCode(publicUrl: string): Promise<string> {
    const params = { bootstrapProfile: "node", includeQr: false, publicUrl };
    return (await this.request<{ setupCode: string }>("device.pair.setupCode", params)).setupCode;
  }

  /** Resolves with the node's payload. */
  async invoke<T = unknown>(
    nodeId: string,
    command: string,
    params?: unknown,
    { timeoutMs = 30_000 } = {},
  ): Promise<T> {
    const call = { nodeId, command, params, timeoutMs, idempotencyKey: crypto.randomUUID() };
    return (await this.request<{ payload: T }>("node.invoke", call, { timeoutMs: timeoutMs + MARGIN_MS })).payload;
  }

  async runOnNode(nodeId: string, command: string[], options: RunOptions = {}): Promise<RunResult> {
    const { approval = "if-asked", timeoutMs = 30_000, ...rest } = options;
    // Unless suppressed, a command that prints anything wakes the agent.
    const params = { command, timeoutMs, suppressNotifyOnExit: true, ...rest };
    const run = (extra: object): Promise<RunResult> =>
      this.invoke(nodeId, "system.run", { ...params, ...extra }, { timeoutMs: timeoutMs + MARGIN_MS });
    if (approval === "if-asked" || approval === "never") {
      try {
        return await run({});
      } catch (error) {
        if (approval === "never" || !/approval required/i.test(nodeErrorOf(error)?.message ?? "")) throw error;
      }
    }
    const decision = approval === "allow-always" ? approval : "allow-once";
    const { needsScreenRecording: _, ...context } = rest;
    const { plan } = await this.invoke<{ plan: unknown }>(nodeId, "system.run.prepare", { command, ...context });
    const id = crypto.randomUUID();
    // A requester does not count as an approver, so by default the request would expire at once.
    const delivery = { twoPhase: true, requireDeliveryRoute: false, timeoutMs: 60_000 };
    const subject = { host: "node", nodeId, systemRunPlan: plan, env: rest.env };
    await this.request("exec.approval.request", { id, ...subject, ...delivery });
    await this.request("exec.approval.resolve", { id, decision });
    return run({ runId: id, approved: true, approvalDecision: decision });
  }

  /** Answers the approvals that others ask for, such as the agent, until `stop`. `seen` fills as they come. */
  answerApprovals(decision: Decision): { seen: ApprovalRequest[]; stop(): void } {
    const seen: ApprovalRequest[] = [];
    const stop = this.onEvent((event, payload) => {
      if (event !== "exec.approval.requested") return;
      const approval = payload as ApprovalRequest;
      seen.push(approval);
      this.request("exec.approval.resolve", { id: approval.id, decision }).catch(console.error);
    });
    return { seen, stop };
  }

  /** Sends the agent a message in a new session, and waits for the end of its turn. */
  async agentTurn(message: string, timeoutMs = 110_000): Promise<void> {
    const idempotencyKey = crypto.randomUUID();
    const turn = { message, agentId: "main", sessionKey: `agent:main:${idempotencyKey}`, idempotencyKey };
    const { runId } = await this.request<{ runId: string }>("agent", turn, { timeoutMs });
    const wait = { timeoutMs: timeoutMs + MARGIN_MS };
    const outcome = await this.request<{ status: string }>("agent.wait", { runId, timeoutMs }, wait);
    if (outcome.status !== "ok") throw new Error(`The turn ended with ${JSON.stringify(outcome)}`);
  }
}
