import { once } from "node:events";
import type { Pending } from "../../api/admin-wire.ts";
import type { Handlers } from "../../api/operation-server.ts";
import type { Listed, PromptQueue } from "./prompt-queue.ts";

/** What `openclaw-mac approvals` asks of the app. */
export function approvalsOperations(
  prompts: PromptQueue,
): Handlers<"approvals.pending" | "approvals.answer" | "approvals.watch"> {
  const onWire = (list: Listed[]): Pending[] => list.map((prompt) => ({ ...prompt, offers: prompt.offers ?? [] }));
  const pending = (): Pending[] => {
    prompts.checkCliMayAnswer();
    return onWire(prompts.list());
  };
  return {
    /** What was missed is listed whatever the setting, since nothing else may show it. */
    "approvals.pending": () => (prompts.missed().length > 0 ? onWire(prompts.list()) : pending()),
    "approvals.answer": async ({ id, ...answer }, { peer, signal }) => {
      const { folder } = prompts.list().find((request) => request.id === id) ?? {};
      const grant = await prompts.answer(id, answer, { origin: "cli", peer: `pid ${peer.pid}`, by: "the CLI" }, signal);
      return { id, decision: answer.decision, grant, folder };
    },
    /** Sends the whole list, and again after each change. A slow reader gets only the latest. */
    async "approvals.watch"(_request, { send, signal }) {
      for (;;) {
        await Promise.all([once(prompts.changes, "change", { signal }), send(pending())]).catch((error: unknown) => {
          throw signal.reason ?? error;
        });
      }
    },
  };
}
