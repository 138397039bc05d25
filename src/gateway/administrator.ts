import * as z from "zod/mini";
import { VERSION } from "../base/version.ts";
import { type Connection, type ConnectOptions, connectGateway } from "./connection.ts";
import { PLATFORM } from "./protocol.ts";

export const ADMIN_SCOPE = "operator.admin";

const queueSchema = z.object({
  pending: z.array(
    z.object({ requestId: z.string(), nodeId: z.optional(z.string()), deviceId: z.optional(z.string()) }),
  ),
});

/** Needs no paired device, but the Gateway grants the scope only on its own loopback, where a tunnel also ends. */
export function connectAdministrator(options: Omit<ConnectOptions, "params" | "device">): Promise<Connection> {
  const client = { id: "gateway-client", mode: "backend", version: VERSION, ...PLATFORM } as const;
  return connectGateway({ ...options, params: { role: "operator", client, scopes: [ADMIN_SCOPE] } });
}

/** Approves the request of this one device, whose id only the holder of its key can claim. False if there is none. */
export async function approveRequestOf(
  administrator: Connection,
  queue: "device" | "node",
  id: string,
): Promise<boolean> {
  const { pending } = queueSchema.parse(await administrator.request(`${queue}.pair.list`, {}));
  const own = pending.find((request) => request[`${queue}Id`] === id);
  if (own) await administrator.request(`${queue}.pair.approve`, { requestId: own.requestId });
  return own !== undefined;
}
