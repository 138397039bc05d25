import type { Prompt } from "../../exec/prompt.ts";
import type { Decision, Plan, RunRequest } from "../../policy/request.ts";

const MAX_REMEMBERED = 256;

export interface Answer {
  decision: Decision;
  nodeId: string;
  /** The Gateway chooses the ids, so an answer vouches only for a run of this plan. */
  plan: Plan;
  shown: Prompt;
}

function subjectOf({ argv, cwd, agentId, sessionKey, mutableFileOperand }: Plan): unknown[] {
  return [argv, cwd, agentId, sessionKey, mutableFileOperand].map((part) => part ?? null);
}

/** The latest Gateway approvals that were answered on this machine, by id. The run that follows has that `runId`. */
export class AnsweredHere {
  private readonly answers = new Map<string, Answer>();

  get(id: string): Answer | undefined {
    return this.answers.get(id);
  }

  /** Whether the owner allowed this very run. A request with an approval has been checked against its plan. */
  redeem({ runId = "", plan, approval, env }: RunRequest): boolean {
    const answer = this.get(runId);
    if (!answer || answer.decision === "deny" || !plan || !approval?.snapshot) return false;
    // The Gateway must not turn a "once" from here into an "always".
    if (approval.kind === "allow-always" && answer.decision !== "allow-always") return false;
    const same =
      Bun.deepEquals(subjectOf(plan), subjectOf(answer.plan)) &&
      Object.keys(env).every((name) => answer.shown.variables.includes(name));
    if (same) this.forget(runId);
    return same;
  }

  remember(id: string, answer: Answer): void {
    this.answers.set(id, answer);
    const [oldest = id] = this.answers.keys();
    if (this.answers.size > MAX_REMEMBERED) this.forget(oldest);
  }

  forget(id: string): void {
    this.answers.delete(id);
  }
}
