// What the Gateway has approved of our node. It tells the node nothing of this, so an operator has to ask.
import * as z from "zod/mini";
import { check } from "../../base/schema.ts";
import { VERSION } from "../../base/version.ts";
import { type Connection, connectGateway } from "../../gateway/connection.ts";
import { PLATFORM } from "../../gateway/protocol.ts";
import type { Route } from "../primary/session.ts";

const rowSchema = z.object({
  approvalState: z.string(),
  commands: z._default(z.array(z.string()), []),
  // The user will paste it into a shell.
  pendingRequestId: z.catch(z.optional(z.string().check(z.regex(/^\w[\w-]*$/))), undefined),
});
const queueSchema = z.object({
  pending: z.array(
    z.object({ requestId: z.string(), nodeId: z.optional(z.string()), deviceId: z.optional(z.string()) }),
  ),
});

export interface Pairing {
  /** Whether it takes calls at all. It may still wait for the approval of more commands or permissions. */
  admitted: boolean;
  approveCommand?: string;
  dropped: string[];
}

export async function pairingOf(operator: Connection, nodeId: string, declared: string[]): Promise<Pairing> {
  const row = check(rowSchema, await operator.request("node.describe", { nodeId }));
  if (!row.ok) throw new Error(`its description of the node is not understood (${row.problem})`);
  const { approvalState, commands, pendingRequestId } = row.value;
  const approve = pendingRequestId ? `openclaw nodes approve ${pendingRequestId}` : "openclaw nodes pending";
  const waits = approvalState !== "approved";
  return {
    admitted: !waits || approvalState === "pending-reapproval",
    approveCommand: waits ? approve : undefined,
    // A reader is not shown a waiting request's commands, so until then dropped and waiting look the same.
    dropped: waits ? [] : declared.filter((name) => !commands.includes(name)),
  };
}

/** Approves this one device's request, as an administrator for just that long. Only for a Gateway that we host. */
export async function approveOwn(
  queue: "device" | "node",
  id: string,
  route: Route,
  signal: AbortSignal,
): Promise<boolean> {
  const client = { id: "gateway-client", mode: "backend", version: VERSION, ...PLATFORM } as const;
  const params = { role: "operator" as const, client, scopes: ["operator.admin"] };
  const administrator = await connectGateway({ ...route, params, signal });
  using _open = { [Symbol.dispose]: administrator.close };
  const { pending } = queueSchema.parse(await administrator.request(`${queue}.pair.list`, {}));
  const own = pending.find((request) => request[`${queue}Id`] === id);
  if (own) await administrator.request(`${queue}.pair.approve`, { requestId: own.requestId });
  return own !== undefined;
}
