import type { Background } from "../../process/session.ts";
import { settlesWithin } from "../../process/timer.ts";
import { PATIENCE_MS } from "./platform.ts";
import type { Link } from "./remote-command.ts";

/** The app's side of what one confined command has left running. */
export class RemoteBackground implements Background {
  readonly #gone = Promise.withResolvers<void>();
  readonly ended = this.#gone.promise;

  constructor(
    private readonly id: number,
    private readonly link: Link,
  ) {}

  noteEnded(): void {
    this.#gone.resolve();
  }

  async stop(): Promise<void> {
    this.link.send({ type: "end-background", id: this.id });
    if (!(await settlesWithin(this.ended, PATIENCE_MS))) this.link.lose("It did not answer in time.");
    await this.ended;
  }
}
