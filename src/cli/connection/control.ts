// What the commands that use the control socket share.
import type * as z from "zod/mini";
import {
  type ConnectionStatus,
  type ControlRequest,
  controlSocketPath,
  type GatewayStatus,
  MAX_CONTROL_FRAME_BYTES,
  SWIFT_EPOCH_MS,
} from "../../api/control-wire.ts";
import { withApp } from "../../api/launch.ts";
import { callOperation, understood } from "../../api/operation-client.ts";
import { codeOf, Failure, messageOf } from "../../base/failure.ts";
import type { Environment } from "../../state/profile.ts";
import { integerFlag } from "../grammar/arguments.ts";
import { type Context, type Flags, LAUNCH_FLAG } from "../grammar/command.ts";
import { type Cell, isTerminal, jsonLine, printTable, warn } from "../output.ts";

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

/** Cells, or a note of ours on the row above. */
export type Row = Cell[] | { note: string; colour: "red" | "yellow" };

export function errorRows({ error }: ConnectionStatus): Row[] {
  return error ? [{ note: error, colour: "red" }] : [];
}

export function gatewayRows({ name, url, connection, identity }: GatewayStatus): Row[] {
  const signedIn = identity ? [[`  ${identity.subject} · expires ${identity.expiresAt}`]] : [];
  return [[name, stateCell(connection), url], ...signedIn, ...errorRows(connection)];
}

/** A pipe gets upstream's rows and no others. It may still lead to a person, as over ssh, so the notes go to stderr. */
function printRows(rows: readonly Row[], env: Environment): void {
  if (isTerminal(1)) {
    printTable(
      rows.map((row) => (Array.isArray(row) ? row : [{ text: `  ${row.note}`, colour: row.colour }])),
      env,
    );
    return;
  }
  for (const row of rows) {
    if (Array.isArray(row)) printTable([row]);
    else warn(`  ${row.note}`);
  }
}

export function printResult({ json, env }: ControlContext, result: unknown, rows: readonly Row[]): number {
  if (json) console.log(jsonLine(result));
  else printRows(rows, env);
  return 0;
}
