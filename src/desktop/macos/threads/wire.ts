// What the main thread and the service's thread say to each other.
import type { MessagePort } from "node:worker_threads";
import { codeOf, messageOf } from "../../../base/failure.ts";
import type { Id } from "../../../ffi/objc/types.ts";

export interface Problem {
  code: string;
  message: string;
}

export interface ServiceStart<Data> {
  data: Data;
  port: MessagePort;
  /** Performed on the main thread, this makes it read the port. */
  bell: { target: Id; action: string };
}

export type ToMain = { kind: "job"; id: number; name: string; args: unknown[] } | { kind: "ended"; problem?: Problem };

export type ToService =
  | { kind: "result"; id: number; value?: unknown; problem?: Problem }
  | { kind: "event"; name: string; event: unknown }
  | { kind: "stop"; cause: string };

/** A cloned error would lose its code. */
export function problemOf(error: unknown): Problem {
  return { code: codeOf(error) ?? "operation_failed", message: messageOf(error) };
}
