export type AuditKind =
  | "run"
  | "refusal"
  | "wait"
  | "answer"
  | "grant"
  | "revocation"
  | "undo"
  | "device"
  | "file"
  | "tool"
  | "bridge"
  | "policy";

/**
 * Where a request came from. "socket" is a client of the exec socket that could not be told apart, "app" the app's own
 * doing or its dialogs, and "outside" an edit that we only noticed.
 */
export interface Source {
  origin: "cli" | "node-host" | "app-node" | "bridge" | "socket" | "app" | "outside";
  /** The process or the Gateway at the other end. */
  peer?: string;
}

/** Never give it typed text, output or a secret. Assignments in `command` and `reason` are masked for you. */
export interface AuditEvent extends Source {
  kind: AuditKind;
  agent?: string;
  /** The key of the agent's session. */
  session?: string;
  /** Whether a run is in the sandbox. */
  confined?: boolean;
  /** Shell text or an argv; or the name of a device command, a bridge action or a part of the policy. */
  command?: string | readonly string[];
  cwd?: string;
  verdict?: "allow" | "deny";
  reason?: string;
  /** What a policy change replaced, and with what. */
  before?: string;
  after?: string;
}

export interface AuditEnd {
  /** Such as "exited", "timed out", "SIGKILL" or an error's code. */
  outcome: string;
  exitCode?: number;
  /** It turned out not to be allowed. */
  refused?: boolean;
}

export interface AuditRecord extends AuditEvent, Partial<Omit<AuditEnd, "refused">> {
  id: number;
  command?: string;
  atMs: number;
  durationMs?: number;
}
