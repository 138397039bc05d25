/** What a confined command may do. Every path is absolute and real, and need not exist. The most specific path wins. */
export interface Limits {
  /** All else is read-only. */
  readonly writable: readonly string[];
  /** Read-only even beneath a writable folder, such as start-up files in an allowed home. */
  readonly readOnly: readonly string[];
  /** Neither readable nor writable. */
  readonly hidden: readonly string[];
  /** Readable even beneath a hidden folder, such as the agent's skills. */
  readonly visible: readonly string[];
  readonly network: boolean;
}
