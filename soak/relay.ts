import { connect, createServer, type Socket } from "node:net";
import { freePort } from "../test/support/harness/upstream/environment.ts";

/** A link to a loopback port that can fall silent. */
export class Relay {
  readonly port = freePort();
  private readonly links = new Set<[Socket, Socket]>();
  private readonly silenced = new Set<[Socket, Socket]>();
  private readonly server = createServer({ noDelay: true }, (near) => this.join(near));

  constructor(private readonly targetPort: number) {
    this.server.listen(this.port, "127.0.0.1");
  }

  /** The open connections pass nothing more, not even a close, as after a change of network. New ones work. */
  silence(): void {
    for (const link of this.links) {
      this.silenced.add(link);
      for (const socket of link) socket.unpipe().pause();
    }
  }

  /** Delivers what was held back. */
  heal(): void {
    for (const link of this.silenced) {
      this.silenced.delete(link);
      this.flow(link);
    }
  }

  [Symbol.dispose](): void {
    this.server.close();
    for (const socket of [...this.links].flat()) socket.destroy();
  }

  private join(near: Socket): void {
    const link: [Socket, Socket] = [near, connect({ host: "127.0.0.1", port: this.targetPort, noDelay: true })];
    this.links.add(link);
    for (const socket of link)
      socket.on("error", () => {}).on("close", () => this.silenced.has(link) || this.cut(link));
    this.flow(link);
  }

  private flow(link: [Socket, Socket]): void {
    const [near, far] = link;
    if (near.destroyed || far.destroyed) this.cut(link);
    else near.pipe(far).pipe(near);
  }

  private cut(link: [Socket, Socket]): void {
    this.links.delete(link);
    for (const socket of link) socket.destroySoon();
  }
}
