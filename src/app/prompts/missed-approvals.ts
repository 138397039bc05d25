import { messageOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import type { Desktop, Notice } from "../../desktop/desktop.ts";
import { timeLeftUntil } from "../../desktop/time-left.ts";
import type { Prompt } from "../../exec/prompt.ts";
import { startTimer } from "../../process/timer.ts";
import type { Audit } from "../../state/audit/audit.ts";
import type { AuditEnd } from "../../state/audit/record.ts";

const NOTIFY_TIMEOUT_MS = 10_000;

export type WaitEnd = "answered here" | "answered elsewhere" | "expired" | "connection lost";

interface Wait {
  untilMs: number;
  /** Gives the function that records its end, unless its start could not be recorded. */
  recorded: Promise<((end: AuditEnd) => void) | undefined>;
  /** Set while no connection follows it. */
  cancelGivingUp?(): void;
}

/** Tells the owner and the audit of the Gateway's approvals whose prompt was missed: once each, across reconnects. */
export class MissedApprovals {
  private readonly waits = new Map<string, Wait>();

  constructor(
    private readonly audit: Audit,
    private readonly desktop: Desktop | undefined,
  ) {}

  begin(id: string, { agentId, sessionKey, command, cwd }: Prompt, untilMs: number, why: string): void {
    if (this.waits.has(id)) return;
    const event = { kind: "wait", origin: "app", agent: agentId, session: sessionKey, command, cwd } as const;
    const recorded = this.audit
      .begin({ ...event, reason: `the Gateway's approval ${id} was missed: ${why}` })
      .catch((error: unknown) => void log.error(`Not recorded (wait): ${messageOf(error)}`));
    this.waits.set(id, { untilMs, recorded });
    const menu = this.desktop?.menuBar ? "OpenClaw's menu or " : "";
    // Nothing of the request: on Linux the text goes into a program's arguments.
    const body = `It waits for ${timeLeftUntil(untilMs)}. See ${menu}"openclaw-mac approvals pending".`;
    log.warn(`Left the Gateway's approval ${id} unanswered: ${why}. ${body}`);
    this.notify({ title: "An agent is waiting for your approval", body, priority: "timeSensitive" }).catch(
      (error: unknown) => log.warn(`Could not show a notification: ${messageOf(error)}`),
    );
  }

  /** Does nothing for an approval that was not missed. */
  end(id: string, outcome: WaitEnd, decision?: unknown): void {
    const wait = this.waits.get(id);
    this.waits.delete(id);
    wait?.cancelGivingUp?.();
    void wait?.recorded.then((recordEnd) => recordEnd?.({ outcome, refused: decision === "deny" }));
  }

  /** Its wait goes on, since the next connection may find it again. */
  lose(id: string): void {
    const wait = this.waits.get(id);
    if (wait) wait.cancelGivingUp ??= startTimer(wait.untilMs - Date.now(), () => this.end(id, "connection lost"));
  }

  find(id: string): void {
    const wait = this.waits.get(id);
    wait?.cancelGivingUp?.();
    if (wait) wait.cancelGivingUp = undefined;
  }

  /** Ends those that a new connection has not found again. */
  endLost(): void {
    for (const [id, wait] of this.waits) if (wait.cancelGivingUp) this.end(id, "connection lost");
  }

  stop(): void {
    for (const id of this.waits.keys()) this.end(id, "connection lost");
  }

  private async notify(notice: Notice): Promise<void> {
    const { notifications, permissions } = this.desktop ?? {};
    if (notifications?.overlay && !(await permissions?.check())?.notifications) return notifications.overlay(notice);
    await notifications?.notify(notice, AbortSignal.timeout(NOTIFY_TIMEOUT_MS));
  }
}
