import { escapeForDisplay } from "../../base/display.ts";
import { Failure } from "../../base/failure.ts";
import { Queue } from "../../base/queue.ts";
import type { Desktop } from "../../desktop/desktop.ts";
import type { Prompt } from "../../exec/prompt.ts";
import { unlessAborted } from "../../process/timer.ts";
import type { Settings } from "../../state/settings.ts";
import type { Answer } from "./answer.ts";

/** About what the system's window shows. */
const MAX_SUBJECT = 160;

/** Completes the system's sentence "OpenClaw is trying to". Our words come first, where the agent's cannot displace them. */
function reasonFor({ command, folder }: Prompt, { decision, grant }: Answer): string {
  const characters = [...escapeForDisplay(folder ?? command)];
  const rest = characters.length - MAX_SUBJECT;
  const subject = characters.slice(0, MAX_SUBJECT).join("") + (rest > 0 ? `… (${rest} more characters)` : "");
  if (folder !== undefined) return `let the agent change a folder: ${subject}`;
  if (grant) return `give the agent a grant (${grant.scope}) for: ${subject}`;
  return `allow a command ${decision === "allow-always" ? "always" : "once"}: ${subject}`;
}

/** With `approvals.touchId`, an answer that allows counts only once the system has recognised the owner. */
export class OwnerCheck {
  /** One at a time, so that a touch cannot go to another request than the one that was shown. */
  private readonly turns = new Queue();

  constructor(
    private readonly settings: () => Settings,
    private readonly authenticate: Desktop["authenticate"],
  ) {}

  /** Why nothing can be allowed here, if that is so. */
  obstacle(): string | undefined {
    if (!this.settings()["approvals.touchId"] || this.authenticate) return undefined;
    return "approvals.touchId is on, and only the macOS app with its desktop can ask for Touch ID";
  }

  isNeededFor({ decision }: Answer): boolean {
    return decision !== "deny" && this.settings()["approvals.touchId"];
  }

  async confirms(prompt: Prompt, answer: Answer, signal: AbortSignal): Promise<boolean> {
    const { authenticate } = this;
    if (!authenticate) throw new Failure("refused", `${this.obstacle()}. The request still waits.`);
    const turn = this.turns.run(() => authenticate(reasonFor(prompt, answer), signal), signal);
    return unlessAborted(turn, signal);
  }
}
