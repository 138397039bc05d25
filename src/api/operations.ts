import { join } from "node:path";
import * as z from "zod/mini";
import type * as adminWire from "./admin-wire.ts";
import {
  appStatusSchema,
  controlRequestSchema,
  controlSocketPath,
  gatewayStatusSchema,
  nodeStatusSchema,
  primaryStatusSchema,
} from "./control-wire.ts";

/** The frame limits hold in both directions, and include the line feed. */
export const SOCKETS = {
  /** Upstream's, with its limit and its seven operations. */
  control: { pathIn: controlSocketPath, maxFrameBytes: 65_536 },
  /** Room for the largest calls that a Gateway sends a node host, two at a time. */
  admin: { pathIn: (profileDir: string) => join(profileDir, "mac-admin.sock"), maxFrameBytes: 64 * 1024 * 1024 },
};
export type SocketName = keyof typeof SOCKETS;

/** A process that descends from the app may only read. */
type Effect = "reads" | "changes";

export interface Schemas {
  request?: z.ZodMiniType;
  result: z.ZodMiniType;
  /** Each line that is sent ahead of the reply. */
  stream?: z.ZodMiniType;
}

interface Row<Socket extends SocketName, S extends Schemas> {
  socket: Socket;
  effect: Effect;
  schemas(): Promise<S>;
}

function control<Result extends z.ZodMiniType>(
  effect: Effect,
  result: Result,
): Row<"control", { request: typeof controlRequestSchema; result: Result }> {
  return { socket: "control", effect, schemas: async () => ({ request: controlRequestSchema, result }) };
}

/** These schemas are loaded on first use, so that `status` does not pay for them. */
function admin<S extends Schemas>(effect: Effect, pick: (wire: typeof adminWire) => S): Row<"admin", S> {
  return { socket: "admin", effect, schemas: async () => pick(await import("./admin-wire.ts")) };
}

/** All that the app can be asked. A new operation is a row here and a handler in app/. */
export const OPERATIONS = {
  status: control("reads", appStatusSchema),
  "primary.set": control("changes", primaryStatusSchema),
  "primary.clear": control("changes", primaryStatusSchema),
  "gateway.list": control("reads", z.array(gatewayStatusSchema)),
  "gateway.add": control("changes", gatewayStatusSchema),
  "gateway.remove": control("changes", z.object({ id: z.string(), removed: z.boolean() })),
  "gateway.reconnect": control("changes", gatewayStatusSchema),
  "jobs.list": admin("reads", (wire) => ({ result: z.array(wire.job) })),
  "jobs.follow": admin("reads", (wire) => ({ request: wire.jobId, result: wire.jobEnd, stream: wire.jobOutput })),
  "jobs.cancel": admin("changes", (wire) => ({ request: wire.jobId, result: wire.jobEnd })),
  "approvals.pending": admin("reads", (wire) => ({ result: wire.pending })),
  "approvals.answer": admin("changes", (wire) => ({ request: wire.answer, result: wire.answered })),
  "approvals.watch": admin("reads", (wire) => ({ result: z.never(), stream: wire.pending })),
  /** Has the app follow the stored pause now, and answers once what a pause ends has ended. */
  "pause.follow": admin("reads", () => ({ result: z.object({ paused: z.boolean() }) })),
  "policy.path": admin("reads", () => ({ result: z.string() })),
  "app.describe": admin("reads", (wire) => ({ result: wire.appDescription })),
  "primary.reconnect": admin("changes", () => ({ result: primaryStatusSchema })),
  "node.status": admin("reads", () => ({ result: nodeStatusSchema })),
  /** A node host has the app perform a command for its Gateway. */
  "node.perform": admin("changes", (wire) => ({
    request: wire.forwardedCall,
    result: wire.performed,
    stream: wire.streamStep,
  })),
  "node.feed": admin("changes", (wire) => ({ request: wire.streamInput, result: z.null() })),
  /** Starts the MCP servers for a node host, and sends it their tools at each change. */
  "node.tools": admin("changes", (wire) => ({ result: z.never(), stream: z.array(wire.toolDescriptor) })),
  "permissions.check": admin("reads", (wire) => ({ result: wire.permissionMap })),
  "permissions.request": admin("changes", (wire) => ({ request: wire.permissionName, result: z.boolean() })),
  "selftest.try": admin("changes", (wire) => ({ request: z.object({ ability: z.string() }), result: wire.outcome })),
};

export type OperationName = keyof typeof OPERATIONS;
export type NameOn<Socket extends SocketName> = {
  [Name in OperationName]: (typeof OPERATIONS)[Name]["socket"] extends Socket ? Name : never;
}[OperationName];

type Part<Name extends OperationName, Key extends keyof Schemas, Absent> =
  Awaited<ReturnType<(typeof OPERATIONS)[Name]["schemas"]>> extends Record<Key, infer Schema>
    ? z.output<Schema>
    : Absent;

export type RequestOf<Name extends OperationName> = Part<Name, "request", Record<string, never>>;
export type ResultOf<Name extends OperationName> = Part<Name, "result", never>;
export type ItemOf<Name extends OperationName> = Part<Name, "stream", never>;
