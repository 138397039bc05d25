import * as z from "zod/mini";
import { check } from "../base/schema.ts";
import type { CanvasView, Desktop } from "../desktop/desktop.ts";
import type { InputQueue } from "../desktop/input-queue.ts";
import type { Executor } from "../exec/executor.ts";
import type { Judge } from "../exec/judge.ts";
import type { AuditEvent, Source } from "../state/audit/record.ts";
import type { Profile } from "../state/profile.ts";
import type { Settings } from "../state/settings.ts";
import type { State } from "../state/state.ts";
import type { Effect } from "./effects.ts";
import { invalid } from "./failure.ts";

/** Whoever sends commands over one connection. A front door implements it. */
export interface Client {
  readonly address: string;
  /** Aborts on a disconnect, a pause, a change of primary, and when a command is switched off. */
  readonly signal: AbortSignal;
  /** Never rejects. Events are lost until the client has approved this machine. */
  emit(event: string, payload: object): Promise<void>;
  /** An event that tells a state. The newest of its name is sent until it is taken, and again after an approval. */
  report(event: string, payload: object): void;
  /** Replaces something that it knows of this machine, such as its skills. The newest is sent until it is taken. */
  publish(method: string, params: object): void;
  /** The programs that its skills need. */
  skillBins(signal: AbortSignal): Promise<string[]>;
  /** Where a canvas document that it hosts can be loaded from. */
  hostedPage(path: string, signal: AbortSignal): Promise<CanvasView>;
}

/** Messages of at most 1 MiB, in both directions. A wait for one ends with the signal that it was opened with. */
export interface ByteStream extends Disposable {
  send(message: Uint8Array): Promise<void>;
  receive(): Promise<Uint8Array>;
}

export interface Call {
  /** Tells the caller that we are ready for a stream. Undefined if it has none. */
  openStream?(signal: AbortSignal): Promise<ByteStream | undefined>;
  readonly signal: AbortSignal;
  readonly client: Client;
  readonly source: Source;
  /** To be awaited before a long result is built. */
  takeTurn?(): Promise<void>;
  readonly idempotencyKey?: string | null;
  /** What the client calls this machine. */
  readonly nodeId?: string;
  /** The session of the agent that calls. */
  readonly sessionKey?: string | null;
}

/** All that must be known of a command before its first call. */
export interface Offer {
  readonly name: string;
  readonly effect: Effect;
  /** This machine lacks the device. The command is not advertised, and `run` says why. */
  readonly unsupported?: boolean;
  /** What it adds to the node's description of itself. */
  readonly declares?: object;
  /** Called for each client to which it is advertised. */
  attach?(client: Client): void;
  /** What the audit names after the command, from params that are not checked yet. Nothing private. */
  subject?(params: Record<string, unknown>): unknown[];
}

export interface Command<Params = unknown> extends Offer {
  readonly schema: z.ZodMiniType<Params>;
  /** The app performs it, and so oversees and records it. */
  readonly forwarded?: boolean;
  /** For a command that records its own work: the record of a failure, unless that has one already. */
  refusalRecord?(params: Record<string, unknown>, error: unknown): Promise<Omit<AuditEvent, "origin"> | undefined>;
  run(params: Params, call: Call): Promise<unknown>;
}

export interface DeviceContext {
  desktop: Desktop;
  inputQueue: InputQueue;
  profile: Profile;
  settings(): Settings;
}

/** The process that judges and runs commands: the app, or a node host that does not forward. */
export interface HostContext {
  state: State;
  judge: Judge;
  executor: Executor;
}

/** Gives `run` the type of its schema. */
export const command = <Params>(entry: Command<Params>): Command => entry;

export function checkedParams({ schema }: Command, params: unknown): unknown {
  const checked = check(schema, schema instanceof z.ZodMiniObject ? (params ?? {}) : params);
  if (!checked.ok) throw invalid(checked.problem);
  return checked.value;
}

/** A command whose handler is among those that `load` gives at a call. */
export function lazyCommand(offer: Offer, load: () => Promise<Command[]>): Command {
  const loaded = async (): Promise<Command> => {
    const found = (await load()).find(({ name }) => name === offer.name);
    if (!found) throw new Error(`${offer.name} is offered, and has no handler.`);
    return found;
  };
  return {
    ...offer,
    schema: z.unknown(),
    refusalRecord: async (params, error) => (await loaded()).refusalRecord?.(params, error),
    async run(params, call) {
      const handler = await loaded();
      return handler.run(checkedParams(handler, params), call);
    },
  };
}
