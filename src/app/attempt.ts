/** One caller's wait for a change of a connection. */
export interface Attempt {
  /** Aborts when the caller leaves or the app stops. */
  signal: AbortSignal;
  /** How long the caller will wait for the outcome of a connection. Infinity if it did not say. */
  patienceMs: number;
}
