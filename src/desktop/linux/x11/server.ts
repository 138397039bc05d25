import { Failure } from "../../../base/failure.ts";
import { Xcb } from "../../../ffi/x11.ts";
import { settlesWithin } from "../../../process/timer.ts";
import { ANSWER_TIMEOUT_MS, Connection, unresponsive } from "./connection.ts";

const FIRST_TCP_PORT = 6000;
/** Little-endian, protocol 11.0, no credentials. */
const GREETING = new Uint8Array([0x6c, 0, 11, 0, 0, 0, 0, 0, 0, 0, 0, 0]);

/** The X server that DISPLAY names, through restarts. */
export class XServer {
  #current: Connection | undefined;
  #connecting: Promise<Connection> | undefined;

  constructor(readonly display: string) {}

  async connection(): Promise<Connection> {
    if (this.#current?.dispatch()) return this.#current;
    this.#connecting ??= this.#connect().finally(() => {
      this.#connecting = undefined;
    });
    return this.#connecting;
  }

  /** A further connection, which the caller closes. */
  connectAgain(): Promise<Connection> {
    return new XServer(this.display).connection();
  }

  close(): void {
    this.#current?.close();
  }

  async #connect(): Promise<Connection> {
    this.close();
    // Held until we are connected, since a server resets when its last client leaves.
    using _greeted = await greet(this.display);
    const xcb = new Xcb(this.display);
    if (!xcb.isOpen) {
      xcb.close();
      const advice = "Check that the desktop is running, and DISPLAY and XAUTHORITY.";
      throw new Failure("display_lost", `Cannot connect to the X server ${this.display}. ${advice}`);
    }
    this.#current = new Connection(xcb);
    return this.#current;
  }
}

/** xcb would wait for a frozen server for ever, on our only thread. Any answer will do here, a refusal too. */
async function greet(display: string): Promise<Disposable | undefined> {
  const [, hostname, number] = /^(.*):(\d+)(?:\.\d+)?$/.exec(display) ?? [];
  if (!number) return undefined;
  const answered = Promise.withResolvers<void>();
  const socket: Bun.SocketHandler = {
    open: (opened) => void opened.write(GREETING),
    data: () => answered.resolve(),
    close: () => answered.resolve(),
  };
  const connecting =
    hostname && hostname !== "unix"
      ? Bun.connect({ hostname, port: FIRST_TCP_PORT + Number(number), socket })
      : Bun.connect({ unix: `/tmp/.X11-unix/X${number}`, socket });
  const opened = connecting.catch(() => answered.resolve());
  const hangUp = (): void => void opened.then((connected) => connected?.terminate());
  if (await settlesWithin(answered.promise, ANSWER_TIMEOUT_MS)) return { [Symbol.dispose]: hangUp };
  hangUp();
  throw unresponsive();
}
