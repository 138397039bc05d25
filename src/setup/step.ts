import type { AppStatus } from "../api/control-wire.ts";
import { callApp } from "../api/operation-client.ts";
import type { State } from "../state/state.ts";

export interface Step {
  name: "policy" | "folders" | "sandbox" | "service" | "gateway" | "pairing" | "agent" | "proof";
  /** "ok" was right already. "todo" is left to the owner. */
  status: "changed" | "ok" | "skipped" | "todo";
  detail: string;
  notes?: string[];
  /** To be run on the Gateway's machine. */
  commands?: string[];
}

/** What the steps of one `setup` share. */
export interface Run {
  state: State;
  /** Ends a wait. A change that has begun is finished first. */
  signal: AbortSignal;
  /** How long to wait for the connection and its approval. */
  timeoutMs: number;
  /** Says what is being waited for. */
  tell(notice: string): void;
  /** Whether the Gateway's config may be changed as these commands would. */
  consents(commands: string[]): Promise<boolean>;
}

export const POLL_MS = 250;

export function appStatus({ state, signal }: Run): Promise<AppStatus> {
  signal.throwIfAborted();
  return callApp(state, "status", {}, { signal });
}
