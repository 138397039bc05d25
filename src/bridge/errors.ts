import { codeOf, Failure, messageOf } from "../base/failure.ts";
import { encodeCase } from "./codec.ts";

export type ErrorCode =
  | "unauthorizedClient"
  | "decodingFailed"
  | "versionMismatch"
  | "operationNotSupported"
  | "permissionDenied"
  | "invalidRequest"
  | "notFound"
  | "timeout"
  | "serverBusy"
  | "internalError";

interface Particulars {
  permission?: string;
  kind?: "elementNotFound" | "snapshotNotFound" | "snapshotStale";
  operationMayHaveCompleted?: true;
}

export class BridgeError extends Failure<ErrorCode> {
  constructor(
    code: ErrorCode,
    message: string,
    readonly particulars: Particulars = {},
  ) {
    super(code, message);
  }
}

/** A code that the client does not know would make the whole reply unreadable. */
const CODES = new Map<string | undefined, ErrorCode>([
  ["decodingFailed", "decodingFailed"],
  ["invalid_key", "invalidRequest"],
  ["invalid_text", "invalidRequest"],
  ["app_not_found", "notFound"],
  ["window_not_found", "notFound"],
  ["element_stale", "notFound"],
  ["element_unsupported", "invalidRequest"],
  ["accessibility_unavailable", "notFound"],
  ["app_unresponsive", "timeout"],
  ["input_busy", "serverBusy"],
  ["input_closed", "serverBusy"],
  ["COMPUTER_DESKTOP_LOCKED", "serverBusy"],
  ["COMPUTER_DESKTOP_UNKNOWN", "serverBusy"],
  ["SCREEN_DISABLED", "permissionDenied"],
  ["paused", "serverBusy"],
  ["stopping", "serverBusy"],
]);

export function errorReply(error: unknown): string {
  const known = error instanceof BridgeError;
  const code = known ? error.code : (CODES.get(codeOf(error)) ?? "internalError");
  return encodeCase({ name: "error", payload: { code, message: messageOf(error), ...(known && error.particulars) } });
}
