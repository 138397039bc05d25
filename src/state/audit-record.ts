export type AuditKind = "run" | "refusal" | "answer" | "grant" | "revocation" | "device" | "bridge" | "policy";

/** Where a request came from. "app" is the app's own doing or its dialogs; "outside" is an edit that we only noticed. */
export interface Source {
  origin: "cli" | "node-host" | "app-node" | "bridge" | "app" | "outside";
  /** The process or the Gateway at the other end. */
  peer?: string;
}

/** Never give it typed text, output or a secret. Assignments in `command` and `reason` are masked for you. */
export interface AuditEvent extends Source {
  kind: AuditKind;
  agent?: string;
  command?: string;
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
}

export interface AuditRecord extends AuditEvent, Partial<AuditEnd> {
  id: number;
  atMs: number;
  durationMs?: number;
}
