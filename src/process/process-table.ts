export interface ProcessTable {
  /** Undefined when the process has gone, or is hidden from us. */
  parentOf(pid: number): number | undefined;
  executableOf(pid: number): string | undefined;
  /** On macOS, the process whose permissions this one uses. It stays the same when a parent exits. */
  responsibleFor?(pid: number): number;
}

export interface SessionTable {
  /** Whether a session whose leader has gone still has a member. Asked after every command, so it must be cheap. */
  isInUse(session: number): boolean;
  /** Those that have not exited. */
  membersOf(session: number): number[];
  /** Whether the process's stdin is a pipe that has no writer left. */
  readsEndedPipe(pid: number): boolean;
}
