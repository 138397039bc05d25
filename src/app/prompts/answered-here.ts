import type { Prompt } from "../../exec/prompt.ts";
import type { Decision, Plan } from "../../policy/request.ts";

const MAX_REMEMBERED = 256;

export interface Answer {
  decision: Decision;
  nodeId: string;
  /** The Gateway chooses the ids, so an answer vouches only for a run of this plan. */
  plan: Plan;
  shown: Prompt;
}

/** The latest Gateway approvals that were answered on this machine, by id. The run that follows has that `runId`. */
export class AnsweredHere {
  private readonly answers = new Map<string, Answer>();

  get(id: string): Answer | undefined {
    return this.answers.get(id);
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
