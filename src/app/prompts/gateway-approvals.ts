import { messageOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import { check, isRecord } from "../../base/schema.ts";
import type { Judge } from "../../exec/judge.ts";
import type { Connection } from "../../gateway/connection.ts";
import { Device } from "../../gateway/identity.ts";
import { isTimed } from "../../policy/document.ts";
import { Refusal } from "../../policy/refusal.ts";
import { startTimer } from "../../process/timer.ts";
import { openSecretStore } from "../../state/secrets.ts";
import type { Identity } from "../identity.ts";
import type { Primary } from "../primary/primary.ts";
import { applyAnswer } from "./answer.ts";
import type { AnsweredHere } from "./answered-here.ts";
import { type NodeApproval, nodeApprovalSchema, readApproval } from "./gateway-request.ts";
import type { PromptQueue } from "./prompt-queue.ts";

export interface GatewayApprovalsOptions {
  judge: Judge;
  identity: Identity;
  primary: Primary;
  prompts: PromptQueue;
  answered: AnsweredHere;
}

/** Puts the primary Gateway's approvals for this machine's nodes to the owner. */
export class GatewayApprovals {
  private readonly stopFollowing: () => void;
  private approver = false;

  constructor(private readonly options: GatewayApprovalsOptions) {
    this.stopFollowing = options.primary.onChange((change) => {
      if (change.kind === "connection" && this.approver) void this.serve(change.connection);
    });
    // Job control gives and takes the terminal.
    process.on("SIGCONT", this.refresh);
    options.prompts.changes.on("settings", this.refresh);
    this.refresh();
  }

  /** Call when a way of reaching the owner may have come or gone. */
  readonly refresh = (): void => {
    this.approver = this.options.prompts.canAsk();
    this.options.primary.setApprover(this.approver);
  };

  /** Open prompts end with the primary's connection. */
  stop(): void {
    this.stopFollowing();
    process.off("SIGCONT", this.refresh);
  }

  private async serve(connection: Connection): Promise<void> {
    const open = new Map<string, AbortController>();
    /** The list may be older than the events that arrive before it. */
    let heardOf: Set<string> | undefined = new Set();

    const take = (payload: unknown, isNew: boolean): void => {
      const checked = check(nodeApprovalSchema, payload);
      if (!checked.ok) return;
      const { id, createdAtMs, expiresAtMs } = checked.value;
      if (open.has(id) || heardOf?.has(id)) return;
      heardOf?.add(id);
      const ended = new AbortController();
      open.set(id, ended);
      // The age of a new one is known without comparing two machines' clocks.
      const cancelExpiry = startTimer(Math.max(0, expiresAtMs - (isNew ? createdAtMs : Date.now())), () =>
        ended.abort(),
      );
      const signal = AbortSignal.any([connection.signal, ended.signal]);
      this.answer(checked.value, connection, signal)
        .catch((error: unknown) => {
          if (error === signal.reason) return;
          const why = error instanceof Refusal ? `(${error.code}) ${error.detail}` : messageOf(error);
          log.warn(`Left the Gateway's approval ${id} unanswered: ${why}`);
          this.refresh();
        })
        .finally(() => {
          cancelExpiry();
          open.delete(id);
        });
    };

    connection.onEvent((event, payload) => {
      if (event === "exec.approval.requested") take(payload, true);
      if (event !== "exec.approval.resolved" || !isRecord(payload) || typeof payload.id !== "string") return;
      heardOf?.add(payload.id);
      open.get(payload.id)?.abort();
    });
    try {
      const waiting = await connection.request("exec.approval.list");
      if (Array.isArray(waiting)) for (const approval of waiting) take(approval, false);
    } catch (error) {
      if (!connection.signal.aborted) log.warn(`Could not list the Gateway's approvals: ${messageOf(error)}`);
    }
    heardOf = undefined;
  }

  private async answer(approval: NodeApproval, connection: Connection, signal: AbortSignal): Promise<void> {
    const { id, request } = approval;
    this.options.answered.forget(id);
    if (!(await this.isOurs(request.nodeId))) return;
    const { plan, prompt, grant } = await readApproval(approval, this.options.judge);
    if (grant) {
      // It is not remembered as answered here: no person saw it, so it satisfies no rule that asks.
      const by = `the ${isTimed(grant) ? "timed " : ""}grant ${grant.id}`;
      signal.throwIfAborted();
      await applyAnswer(this.options.judge.state, prompt, { decision: "allow-once" }, { origin: "app", by });
      await connection.request("exec.approval.resolve", { id, decision: "allow-once" });
      return;
    }
    const decision = await this.options.prompts.ask(prompt, signal);
    // The run can arrive before the Gateway's reply.
    this.options.answered.remember(id, { decision, nodeId: request.nodeId, plan, shown: prompt });
    await connection.request("exec.approval.resolve", { id, decision }).catch((error: unknown) => {
      this.options.answered.forget(id);
      throw error;
    });
  }

  private async isOurs(nodeId: string): Promise<boolean> {
    if (nodeId === (await this.options.identity.device()).id) return true;
    // Read each time: the node host may have made its key after we started.
    const secrets = openSecretStore("file", this.options.judge.state.profile);
    if ((await secrets.get("device-key.node-host")) === undefined) return false;
    return nodeId === (await Device.load(secrets, "node-host")).id;
  }
}
