import { messageOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import { check, isRecord } from "../../base/schema.ts";
import type { Desktop } from "../../desktop/desktop.ts";
import type { Judge } from "../../exec/judge.ts";
import type { Connection } from "../../gateway/connection.ts";
import { Device } from "../../gateway/identity.ts";
import { Refusal } from "../../policy/refusal.ts";
import type { Plan } from "../../policy/request.ts";
import { settlesWithin, startTimer } from "../../process/timer.ts";
import { openSecretStore } from "../../state/secrets.ts";
import type { Identity } from "../identity.ts";
import type { Primary } from "../primary/primary.ts";
import { applyAnswer } from "./answer.ts";
import type { AnsweredHere } from "./answered-here.ts";
import { type NodeApproval, nodeApprovalSchema, readApproval } from "./gateway-request.ts";
import { MissedApprovals } from "./missed-approvals.ts";
import type { PromptQueue } from "./prompt-queue.ts";

/** How long a denial waits for the Gateway to take its note. */
const NOTE_LEAD_MS = 5000;

export interface GatewayApprovalsOptions {
  judge: Judge;
  identity: Identity;
  primary: Primary;
  prompts: PromptQueue;
  answered: AnsweredHere;
  desktop: Desktop | undefined;
}

/** Puts the primary Gateway's approvals for this machine's nodes to the owner. */
export class GatewayApprovals {
  private readonly stopFollowing: () => void;
  private readonly missed: MissedApprovals;
  private approver = false;

  constructor(private readonly options: GatewayApprovalsOptions) {
    this.missed = new MissedApprovals(options.judge.state.audit, options.desktop);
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
    this.missed.stop();
    process.off("SIGCONT", this.refresh);
  }

  private async serve(connection: Connection): Promise<void> {
    const open = new Map<string, { ended: AbortController; expiresAtMs: number }>();
    /** The list may be older than the events that arrive before it. */
    let heardOf: Set<string> | undefined = new Set();

    const take = (payload: unknown, isNew: boolean): void => {
      const checked = check(nodeApprovalSchema, payload);
      if (!checked.ok) return;
      const { id, createdAtMs, expiresAtMs } = checked.value;
      if (open.has(id) || heardOf?.has(id)) return;
      heardOf?.add(id);
      const ended = new AbortController();
      open.set(id, { ended, expiresAtMs });
      this.missed.find(id);
      // The age of a new one is known without comparing two machines' clocks.
      const leftMs = Math.max(0, expiresAtMs - (isNew ? createdAtMs : Date.now()));
      const cancelExpiry = startTimer(leftMs, () => {
        this.missed.end(id, "expired");
        ended.abort();
      });
      const signal = AbortSignal.any([connection.signal, ended.signal]);
      this.answer(checked.value, Date.now() + leftMs, connection, signal)
        .catch((error: unknown) => {
          if (error !== signal.reason) log.warn(`Left the Gateway's approval ${id} unanswered: ${describe(error)}`);
        })
        .finally(() => {
          cancelExpiry();
          open.delete(id);
        });
    };

    connection.signal.addEventListener("abort", () => {
      for (const id of open.keys()) this.missed.lose(id);
    });
    connection.onEvent((event, payload) => {
      if (event === "exec.approval.requested") take(payload, true);
      if (event !== "exec.approval.resolved" || !isRecord(payload) || typeof payload.id !== "string") return;
      heardOf?.add(payload.id);
      const { ended, expiresAtMs = Infinity } = open.get(payload.id) ?? {};
      if (Number(payload.ts) >= expiresAtMs) this.missed.end(payload.id, "expired");
      else this.missed.end(payload.id, "answered elsewhere", payload.decision);
      ended?.abort();
    });
    try {
      const waiting = await connection.request("exec.approval.list");
      if (Array.isArray(waiting)) for (const approval of waiting) take(approval, false);
      this.missed.endLost();
    } catch (error) {
      if (!connection.signal.aborted) log.warn(`Could not list the Gateway's approvals: ${messageOf(error)}`);
    }
    heardOf = undefined;
  }

  private async answer(
    approval: NodeApproval,
    untilMs: number,
    connection: Connection,
    signal: AbortSignal,
  ): Promise<void> {
    const { id, request } = approval;
    const { judge, primary, prompts } = this.options;
    this.options.answered.forget(id);
    if (!(await this.isOurs(request.nodeId))) return;
    const isLocal = primary.status().mode === "local" && primary.connection === connection;
    const { plan, prompt, coveredBy } = await readApproval(approval, judge, isLocal);
    if (coveredBy) {
      // It is not remembered as answered here: no person saw it, so it satisfies no rule that asks.
      signal.throwIfAborted();
      await applyAnswer(judge.state, prompt, { decision: "allow-once" }, { origin: "app", by: coveredBy });
      this.missed.end(id, "answered here");
      await connection.request("exec.approval.resolve", { id, decision: "allow-once" });
      return;
    }
    const onMiss = (why: unknown): void => {
      this.missed.begin(id, prompt, untilMs, describe(why));
      this.refresh();
    };
    const { decision, note } = await prompts.answerTo(prompt, signal, { untilMs, onMiss });
    this.missed.end(id, "answered here", decision);
    // The run can arrive before the Gateway's reply.
    this.options.answered.remember(id, { decision, nodeId: request.nodeId, plan, shown: prompt });
    // The note goes first, so that a turn which can be steered has it with the denial. Any other is followed by a new turn.
    if (note) await settlesWithin(sendNote(connection, id, plan, note), NOTE_LEAD_MS);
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

/** A Gateway's denial carries no text, so the note joins the agent's session as a message. It quotes nothing of the agent's. */
async function sendNote(connection: Connection, id: string, { sessionKey }: Plan, note: string): Promise<void> {
  const message = `I denied your command (approval ${id}), and it did not run. My note: ${note}`;
  const delivery = { queueMode: "steer", suppressCommandInterpretation: true, idempotencyKey: crypto.randomUUID() };
  try {
    if (!sessionKey) throw new Error("its request names no session");
    await connection.request("chat.send", { sessionKey, message, ...delivery });
  } catch (error) {
    log.warn(`The note on the Gateway's approval ${id} was not delivered: ${messageOf(error)}`);
  }
}

function describe(error: unknown): string {
  return error instanceof Refusal ? `(${error.code}) ${error.detail}` : messageOf(error);
}
