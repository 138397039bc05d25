import { codeOf, messageOf } from "../base/failure.ts";
import { isOlderRelease } from "../base/version.ts";
import { GatewayError } from "./errors.ts";
import { OLDEST_TO_APPROVE } from "./protocol.ts";

interface Setback {
  error: { code: string; message: string };
  /** Milliseconds since the epoch. */
  nextAttemptAt: number;
}

/** Plain data without secrets, fit for a status reply. */
export type LinkState =
  | { kind: "connecting" }
  | { kind: "connected"; version: string; deviceId?: string }
  | { kind: "pairing"; requestId?: string; approveCommand: string }
  /** May pass by itself. */
  | ({ kind: "failed" } & Setback)
  /** Needs another token, password or setup code. */
  | ({ kind: "unauthorized" } & Setback)
  | { kind: "stopped" };

export function stateAfter(error: unknown, nextAttemptAt: number): LinkState {
  const code = codeOf(error) ?? "gateway_error";
  if (error instanceof GatewayError && code === "gateway_pairing") {
    const { requestId } = error.details;
    // The user will paste the command into a shell.
    if (typeof requestId !== "string" || !/^\w[\w-]*$/.test(requestId))
      return { kind: "pairing", approveCommand: "openclaw devices list" };
    return { kind: "pairing", requestId, approveCommand: `openclaw devices approve ${requestId}` };
  }
  const kind = code === "gateway_auth" ? "unauthorized" : "failed";
  return { kind, error: { code, message: messageOf(error) }, nextAttemptAt };
}

export function adviceOnVersion(version: string): string | undefined {
  if (!isOlderRelease(version, OLDEST_TO_APPROVE)) return undefined;
  return `A command that needs approval at the Gateway cannot run until you update OpenClaw to ${OLDEST_TO_APPROVE} or later.`;
}

/** One line, the same for each repeat of one failure, so that a log can leave the repeats out. */
export function describeLinkState(state: LinkState): string {
  switch (state.kind) {
    case "connecting":
      return "Connecting to the Gateway.";
    case "connected":
      return [`Connected to Gateway ${state.version}.`, adviceOnVersion(state.version)].filter(Boolean).join(" ");
    case "pairing":
      return `Waiting for pairing. On the Gateway's machine, run: ${state.approveCommand}`;
    case "stopped":
      return "Disconnected from the Gateway.";
    default:
      return state.error.message;
  }
}
