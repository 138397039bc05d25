// What the Gateway has approved of our node. It tells the node nothing of this, so an operator has to ask.
import * as z from "zod/mini";
import { check } from "../../base/schema.ts";
import { isOlderRelease } from "../../base/version.ts";
import { approveRequestOf, connectAdministrator } from "../../gateway/administrator.ts";
import type { Connection } from "../../gateway/connection.ts";
import { isAdmitted } from "../../gateway/dial/admission.ts";
import type { Route } from "../primary/session.ts";

const PROBE_DELAYS_MS = [0, 100, 400, 1500, 3000];

/** We offer these unasked, and a Gateway admits them only when its owner lists them, so their absence is no news. */
const OPT_IN = ["file.", "dir.", "fs.", "screen.record", ...(process.platform === "linux" ? ["canvas."] : [])];

/** An older Gateway knows no MCP tools of a node, so no setting there would admit them. */
const OLDEST_WITH_MCP = "2026.8.1";

const rowSchema = z.object({
  approvalState: z.string(),
  commands: z._default(z.array(z.string()), []),
  // The user will paste it into a shell.
  pendingRequestId: z.catch(z.optional(z.string().check(z.regex(/^\w[\w-]*$/))), undefined),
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
  const expected = isOlderRelease(operator.hello.server.version, OLDEST_WITH_MCP) ? [...OPT_IN, "mcp."] : OPT_IN;
  return {
    admitted: !waits || approvalState === "pending-reapproval",
    approveCommand: waits ? approve : undefined,
    // A reader is not shown a waiting request's commands, so until then dropped and waiting look the same.
    dropped: waits
      ? []
      : declared.filter((name) => !commands.includes(name) && !expected.some((start) => name.startsWith(start))),
  };
}

export async function pairingWithoutOperator(node: Connection): Promise<Pairing> {
  if (await isAdmitted(node, PROBE_DELAYS_MS)) return { admitted: true, dropped: [] };
  return { admitted: false, approveCommand: "openclaw nodes pending", dropped: [] };
}

/** Approves this one device's request, as an administrator for just that long. Only for a Gateway that we host. */
export async function approveOwn(
  queue: "device" | "node",
  id: string,
  route: Route,
  signal: AbortSignal,
): Promise<boolean> {
  const administrator = await connectAdministrator({ ...route, signal });
  using _open = { [Symbol.dispose]: administrator.close };
  return await approveRequestOf(administrator, queue, id);
}
