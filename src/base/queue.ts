/** Runs jobs one at a time, in the order given. A job that fails does not stop the next. */
export class Queue {
  private last: Promise<unknown> = Promise.resolve();

  /** A job whose signal aborts while it waits never starts. */
  run<T>(job: () => T | Promise<T>, signal?: AbortSignal): Promise<T> {
    const result = this.last.then(() => {
      signal?.throwIfAborted();
      return job();
    });
    // Dropping the value too keeps a large result from staying in memory.
    this.last = result.then(ignore, ignore);
    return result;
  }

  /** Resolves when the jobs given so far have ended. */
  async idle(): Promise<void> {
    await this.last;
  }
}

function ignore(): void {}
