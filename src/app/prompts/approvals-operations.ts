import { once } from "node:events";
import { answerSchema } from "../../api/approvals-wire.ts";
import { type Operation, operation } from "../../api/operation-server.ts";
import type { PromptQueue } from "./prompt-queue.ts";

/** What `openclaw-mac approvals` asks of the app. */
export function approvalsOperations(prompts: PromptQueue): Record<string, Operation> {
  return {
    "approvals.pending": () => prompts.pending(),
    "approvals.answer": operation(answerSchema, async ({ id, ...answer }, { peer }) => {
      const grant = await prompts.answer(id, answer, { origin: "cli", peer: `pid ${peer.pid}`, by: "the CLI" });
      return { id, decision: answer.decision, grant };
    }),
    /** Sends the whole list, and again after each change. A slow reader gets only the latest. */
    async "approvals.watch"(_request, { send, signal }) {
      for (;;) {
        const waiting = prompts.pending();
        await Promise.all([once(prompts.changes, "change", { signal }), send(JSON.stringify(waiting))]).catch(
          (error: unknown) => {
            throw signal.reason ?? error;
          },
        );
      }
    },
  };
}
