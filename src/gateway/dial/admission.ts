// Whether the Gateway serves a node's connection. Its hello does not say.
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../base/failure.ts";
import type { Connection } from "../connection.ts";
import { GatewayError } from "../errors.ts";

/**
 * The Gateway refuses a node's events until its first commands are approved. Just after its hello it refuses an approved
 * node's too, so this asks after each of the delays.
 */
export async function isAdmitted(node: Connection, delaysMs: readonly number[]): Promise<boolean> {
  for (const delayMs of delaysMs) {
    await sleep(delayMs, undefined, { signal: node.signal });
    try {
      await node.request("node.event", { event: "pairing.check" });
      return true;
    } catch (error) {
      if (!(error instanceof GatewayError && error.details.code === "PAIRING_CHANGED")) throw error;
    }
  }
  return false;
}

/** An approval that lands inside a node's handshake never reaches that connection, and the Gateway leaves it open. */
export async function missedItsApproval(node: Connection): Promise<boolean> {
  if (await isAdmitted(node, [0, 1000])) return false;
  // This says that we host no sessions. Only the words of its refusal tell a node whether a request still waits.
  const refusal = await node.request("node.runnerInventory.update", { protocolFeatures: [] }).then(() => "", messageOf);
  // An ordinary approval looks the same for a moment.
  return refusal.includes("is not current") && !(await isAdmitted(node, [1000]));
}
