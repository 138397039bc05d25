export interface ProcessTable {
  /** Undefined when the process has gone, or is hidden from us. */
  parentOf(pid: number): number | undefined;
  executableOf(pid: number): string | undefined;
  /** On macOS, the process whose permissions this one uses. It stays the same when a parent exits. */
  responsibleFor?(pid: number): number;
}
