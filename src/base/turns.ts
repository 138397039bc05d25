/** Runs jobs one at a time for each key, in the order given. One that is cancelled while it waits never starts. */
export class Turns {
  private readonly last = new Map<string, Promise<unknown>>();

  take<T>(key: string, signal: AbortSignal, job: () => Promise<T>): Promise<T> {
    const start = (): Promise<T> => {
      signal.throwIfAborted();
      return job();
    };
    const turn = (this.last.get(key) ?? Promise.resolve()).then(start, start);
    this.last.set(key, turn);
    return turn.finally(() => {
      if (this.last.get(key) === turn) this.last.delete(key);
    });
  }
}
