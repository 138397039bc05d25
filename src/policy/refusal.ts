import { Failure } from "../base/failure.ts";

const DENIED = "SYSTEM_RUN_DENIED:";

/** Every way in which a command does not run: upstream's reason on the exec socket, and the phrase that its programs match. */
const REFUSALS = {
  "security-deny": ["security=deny", "SYSTEM_RUN_DISABLED: security=deny"],
  "allowlist-miss": ["allowlist-miss", `${DENIED} allowlist miss`],
  "approval-required": ["approval-required", `${DENIED} approval required`],
  "rule-deny": ["security=deny", `${DENIED} a rule on this machine forbids this command`],
  "auto-review": ["ask=always", `${DENIED} auto-review cannot bypass ask=always`],
  "policy-changed": ["approval-store-unavailable", `${DENIED} exec approval policy changed; request approval again`],
  "store-unavailable": ["approval-store-unavailable", `${DENIED} exec approvals update unavailable`],
  "user-denied": ["user-denied", `${DENIED} user denied`],
  "prompt-timeout": ["approval-cancelled", `${DENIED} approval prompt timed out without decision`],
  "prompt-failed": ["prompt-failed", `${DENIED} approval prompt failed`],
  "cwd-missing": ["cwd-unavailable", "Working directory does not exist, is inaccessible, or is not a directory."],
  "cwd-unbound": ["cwd-unavailable", `${DENIED} approval requires an existing canonical cwd`],
  "cwd-changed": ["approval-required", `${DENIED} approval cwd changed before execution`],
  "script-changed": ["approval-required", `${DENIED} approval script operand changed before execution`],
  "script-unbound": ["approval-required", `${DENIED} approval missing script operand binding`],
  "wrapper-missing": ["approval-required", `${DENIED} approval requires a resolved executable`],
  "person-only": ["approval-required", `${DENIED} approval cannot safely bind this interpreter/runtime command`],
  "screen-recording": ["permission:screenRecording", "PERMISSION_MISSING: screenRecording"],
  "no-sandbox": ["approval-required", `${DENIED} this machine cannot confine the command`],
  paused: ["paused", `${DENIED} the owner has paused OpenClaw on this machine`],
  cancelled: ["cancelled", "SYSTEM_RUN_CANCELLED: execution cancelled"],
} as const satisfies Record<string, readonly [reason: string, phrase: string]>;

export type RefusalName = keyof typeof REFUSALS;

export class Refusal extends Failure<RefusalName> {
  readonly reason: string;

  /** `detail` is for the owner. It joins the message, which the agent reads, only with `tellCaller`. */
  constructor(
    name: RefusalName,
    readonly detail?: string,
    { tellCaller = false } = {},
  ) {
    const [reason, phrase] = REFUSALS[name];
    super(name, tellCaller ? `${phrase}\n${detail}` : phrase);
    this.reason = reason;
  }
}
