const SLICE_MS = 5;

/** Cuts long work into slices, between which the thread serves others. */
export class Pace {
  private sliceEndsAt = performance.now() + SLICE_MS;

  constructor(
    readonly signal?: AbortSignal,
    private readonly beforePause?: () => void,
  ) {}

  /** Await it at each step. It is a promise only when the slice is used up. */
  step(): Promise<void> | undefined {
    return performance.now() < this.sliceEndsAt ? undefined : this.pause();
  }

  private async pause(): Promise<void> {
    this.beforePause?.();
    await new Promise((resolve) => setImmediate(resolve));
    this.signal?.throwIfAborted();
    this.sliceEndsAt = performance.now() + SLICE_MS;
  }
}
