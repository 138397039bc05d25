import { Failure, messageOf } from "../base/failure.ts";

/** The request is at fault. "bad_params" is upstream's failure of `system.which` and the approvals commands. */
type Invalid =
  | "bad_params"
  | ("INVALID_REQUEST" | "PERMISSION_DENIED")
  | `COMPUTER_${"INVALID_REQUEST" | "UNSUPPORTED_ACTION" | "STALE_OBSERVATION"}`
  | "CAMERA_PTZ_AXIS_UNSUPPORTED";

export type Unavailable =
  | ("UNAVAILABLE" | "PAYLOAD_TOO_LARGE" | "PERMISSION_MISSING" | "ACCESSIBILITY_REQUIRED" | "NOT_AUTHORIZED")
  | `${"CAMERA" | "CANVAS" | "COMPUTER" | "SCREEN"}_DISABLED`
  | `${"CAMERA" | "CANVAS" | "NOTIFICATIONS"}_UNAVAILABLE`
  | `CAMERA_${"DEVICE_NOT_FOUND" | "PTZ_UNSUPPORTED" | "PTZ_PARTIAL"}`
  | `COMPUTER_DESKTOP_${"LOCKED" | "UNKNOWN"}`
  | `COMPUTER_${"HOST_BUSY" | "EXECUTION_CLOSED" | "STALE_OBSERVATION" | "REFUSED_action_refused"}`
  | "CANVAS_HOST_NOT_CONFIGURED";

/** A front door puts `kind` and `code` into its own wire's words. */
export class CommandFailure extends Failure<Invalid | Unavailable> {
  constructor(
    readonly kind: "INVALID_REQUEST" | "UNAVAILABLE",
    code: Invalid | Unavailable,
    message: string,
  ) {
    super(code, message);
  }
}

/** A failure that is recorded as one, and that the caller gets as a result with `ok: false`. */
export class Declined extends Failure<string> {
  constructor(
    code: string,
    message: string,
    private readonly facts: object,
  ) {
    super(code, message);
  }

  reply(): object {
    return { ok: false, code: this.code, message: this.message, ...this.facts };
  }
}

export function unavailable(code: Unavailable, message: string): CommandFailure {
  return new CommandFailure("UNAVAILABLE", code, message);
}

export function invalid(message: string, code: Invalid = "INVALID_REQUEST"): CommandFailure {
  return new CommandFailure("INVALID_REQUEST", code, message);
}

/** For `catch`: gives this code to a back end's error. */
export function unavailableAs(code: Unavailable): (error: unknown) => never {
  return (error) => {
    throw error instanceof CommandFailure ? error : unavailable(code, messageOf(error));
  };
}
