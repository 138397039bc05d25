// What the commands that use the control socket share.
import type * as z from "zod/mini";
import { codeOf, Failure, messageOf } from "../base/failure.ts";
import {
  type ConnectionStatus,
  type ControlRequest,
  controlSocketPath,
  type GatewayStatus,
  MAX_CONTROL_FRAME_BYTES,
  SWIFT_EPOCH_MS,
} from "../ipc/control-wire.ts";
import { callOperation, understood } from "../ipc/operation-client.ts";
import { integerFlag } from "./arguments.ts";
import { type Context, type Flags, LAUNCH_FLAG } from "./command.ts";
import { withApp } from "./launch.ts";
import { type Cell, isTerminal, jsonLine, printTable } from "./output.ts";

const DEFAULT_TIMEOUT_MS = 15_000;
const MAX_TIMEOUT_MS = 3_600_000;

export const CONTROL_FLAGS = {
  timeout: { type: "string", valueHint: "ms", description: "How long the app may take to start and to answer" },
  ...LAUNCH_FLAG,
} as const satisfies Flags;

export type ControlContext = Context<typeof CONTROL_FLAGS>;

export async function control<T>(
  { args, profile, env }: ControlContext,
  request: ControlRequest,
  result: z.ZodMiniType<T>,
  defaultTimeoutMs = DEFAULT_TIMEOUT_MS,
): Promise<T> {
  const timeoutMs = integerFlag("timeout", args.timeout, 1, MAX_TIMEOUT_MS) ?? defaultTimeoutMs;
  const deadline = Date.now() + timeoutMs;
  const timed = { ...request, deadline: (deadline - SWIFT_EPOCH_MS) / 1000 };
  const call = (): Promise<unknown> =>
    callOperation(timed, {
      path: controlSocketPath(profile.profileDir),
      maxRequestBytes: MAX_CONTROL_FRAME_BYTES,
      maxReplyBytes: MAX_CONTROL_FRAME_BYTES,
      timeoutMs: Math.max(1, deadline - Date.now()),
    });
  try {
    return understood(result, await withApp({ profile, env, launch: args.launch === true, timeoutMs }, call));
  } catch (error) {
    // Upstream's code for it. It is renamed only here, where it can no longer cause a second attempt.
    throw codeOf(error) === "reply_lost" ? new Failure("unreachable", messageOf(error)) : error;
  }
}

const STATE_COLOURS = { connected: "green", connecting: "yellow", degraded: "red", unavailable: "red" } as const;

export function stateCell({ state }: ConnectionStatus): Cell {
  return { text: state, colour: state === "disconnected" ? undefined : STATE_COLOURS[state] };
}

/** Only for a person: a script gets upstream's rows and no others. */
export function errorRows({ error }: ConnectionStatus): Cell[][] {
  return error && isTerminal(1) ? [[{ text: `  ${error}`, colour: "red" }]] : [];
}

export function gatewayRows({ name, url, connection, identity }: GatewayStatus): Cell[][] {
  const signedIn = identity ? [[`  ${identity.subject} · expires ${identity.expiresAt}`]] : [];
  return [[name, stateCell(connection), url], ...signedIn, ...errorRows(connection)];
}

export function printResult({ json, env }: ControlContext, result: unknown, rows: readonly Cell[][]): number {
  if (json) console.log(jsonLine(result));
  else printTable(rows, env);
  return 0;
}
