import { messageOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import type { Connection } from "../gateway/connection.ts";
import { GatewayError } from "../gateway/errors.ts";
import { Backoff } from "../gateway/retry.ts";

/** Keeps the Gateway up to date with one thing, such as a node's skills, for as long as the connection lasts. */
export class Publication {
  private unsent: object | undefined;
  private isSending = false;

  constructor(
    private readonly connection: Connection,
    private readonly method: string,
  ) {}

  set(params: object): void {
    this.unsent = params;
    if (!this.isSending) void this.send();
  }

  private async send(): Promise<void> {
    const { connection, method } = this;
    const backoff = new Backoff();
    this.isSending = true;
    while (this.unsent && !connection.signal.aborted) {
      const params = this.unsent;
      this.unsent = undefined;
      try {
        await connection.request(method, params);
      } catch (error) {
        if (error instanceof GatewayError && error.remote.code === "INVALID_REQUEST") log.warn(messageOf(error));
        else {
          // It refuses for a moment whenever a pairing changes.
          this.unsent ??= params;
          await Bun.sleep(backoff.after(error));
        }
      }
    }
    this.isSending = false;
  }
}
