type Falsy = false | 0 | "" | null | undefined;

/** Polls until `probe` gives something truthy, and returns that. `what` names the condition in the error. */
export async function waitFor<T>(
  what: string | (() => string),
  probe: () => T | Falsy | Promise<T | Falsy>,
  timeoutMs = 30_000,
): Promise<T> {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    const value = await probe();
    if (value) return value;
    if (performance.now() > deadline)
      throw new Error(`Gave up waiting for ${typeof what === "string" ? what : what()}`);
    await Bun.sleep(10);
  }
}
