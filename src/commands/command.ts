import type * as z from "zod/mini";
import type { CanvasView, Desktop } from "../desktop/desktop.ts";
import type { InputQueue } from "../desktop/input-queue.ts";
import type { AuditEvent, Source } from "../state/audit/record.ts";
import type { Profile } from "../state/profile.ts";
import type { Settings } from "../state/settings.ts";
import type { Effect } from "./effects.ts";

/** Whoever sends commands over one connection. A front door implements it. */
export interface Client {
  readonly address: string;
  /** Aborts on a disconnect, a pause, a change of primary, and when a command is switched off. */
  readonly signal: AbortSignal;
  /** Never rejects. Events are lost until the client has approved this machine, which `onPaired` reports. */
  emit(event: string, payload: object): Promise<void>;
  onPaired(listener: () => void): void;
  /** The programs that its skills need. */
  skillBins(signal: AbortSignal): Promise<string[]>;
  /** Where a canvas document that it hosts can be loaded from. */
  hostedPage(path: string, signal: AbortSignal): Promise<CanvasView>;
}

export interface Call {
  readonly signal: AbortSignal;
  readonly client: Client;
  readonly source: Source;
  readonly idempotencyKey?: string | null;
}

export interface Command<Params = unknown> {
  readonly name: string;
  readonly effect: Effect;
  readonly schema: z.ZodMiniType<Params>;
  /** This machine lacks the device. The command is not advertised, and `run` says why. */
  readonly unsupported?: boolean;
  /** What it adds to the node's description of itself. */
  readonly declares?: object;
  /** Called for each client to which it is advertised. */
  attach?(client: Client): void;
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

/** Gives `run` the type of its schema. */
export const command = <Params>(entry: Command<Params>): Command => entry;
