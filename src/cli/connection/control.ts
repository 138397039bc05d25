// What the commands that use the control socket share.
import type { ConnectionStatus, GatewayStatus } from "../../api/control-wire.ts";
import { callApp } from "../../api/operation-client.ts";
import type { NameOn, RequestOf, ResultOf } from "../../api/operations.ts";
import { integerFlag } from "../grammar/arguments.ts";
import { type Context, type Flags, LAUNCH_FLAG, option } from "../grammar/command.ts";
import type { Cell, Row } from "../output.ts";

const MAX_TIMEOUT_MS = 3_600_000;

export const CONTROL_FLAGS = {
  timeout: option("ms", "How long the app may take to start and to answer"),
  ...LAUNCH_FLAG,
} as const satisfies Flags;

export type ControlContext = Context<typeof CONTROL_FLAGS>;

export function control<Name extends NameOn<"control"> | "primary.reconnect">(
  context: ControlContext,
  name: Name,
  request: RequestOf<Name>,
  defaultTimeoutMs?: number,
): Promise<ResultOf<Name>> {
  const timeoutMs = integerFlag("timeout", context.args.timeout, 1, MAX_TIMEOUT_MS) ?? defaultTimeoutMs;
  return callApp(context, name, request, { launch: context.args.launch, timeoutMs });
}

const STATE_COLOURS = { connected: "green", connecting: "yellow", degraded: "red", unavailable: "red" } as const;

export function stateCell({ state }: ConnectionStatus): Cell {
  return { text: state, colour: state === "disconnected" ? undefined : STATE_COLOURS[state] };
}

export function errorRows({ error }: ConnectionStatus): Row[] {
  return error ? [{ note: error, colour: "red" }] : [];
}

export function gatewayRows({ name, url, connection, identity }: GatewayStatus): Row[] {
  const signedIn = identity ? [[`  ${identity.subject} · expires ${identity.expiresAt}`]] : [];
  return [[name, stateCell(connection), url], ...signedIn, ...errorRows(connection)];
}
