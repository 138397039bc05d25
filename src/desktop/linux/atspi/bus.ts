// The accessibility bus: a second D-Bus, whose address the session bus gives.
import { DBusError, type MessageBus } from "dbus-native";
import type * as z from "zod/mini";
import { codeOf, Failure, messageOf } from "../../../base/failure.ts";
import { ANSWER_TIMEOUT_MS, askBus, closeBus, connectBus } from "../dbus.ts";

const GONE = /\.(ServiceUnknown|NameHasNoOwner|UnknownObject|NoReply)$/;

/** An object in an app. Its name is given out anew by each bus, so it stays tied to the connection that found it. */
export interface Remote {
  bus: MessageBus;
  destination: string;
  path: string;
}

export function stale(): Failure {
  return new Failure("element_stale", "That element is gone. Read the window's elements again.");
}

export function unsupported(what: string): Failure {
  return new Failure("element_unsupported", `That element ${what}. Use the pointer or the keyboard instead.`);
}

/** Calls on one object, for one request. A member is named with its interface. */
export class Caller {
  constructor(
    private readonly remote: Remote,
    private readonly signal: AbortSignal,
  ) {}

  async call<T>(name: string, reply: z.ZodMiniType<T>, signature?: string, ...body: unknown[]): Promise<T> {
    const { bus, destination, path } = this.remote;
    const message = { destination, path, ...split(name), ...(signature && { signature, body }) };
    try {
      return reply.parse(await bus.invoke(message, { signal: this.signal }));
    } catch (error) {
      this.signal.throwIfAborted();
      if (codeOf(error) === "ETIMEDOUT")
        throw new Failure(
          "app_unresponsive",
          `The app did not answer within ${ANSWER_TIMEOUT_MS} ms, and may still act later. Look at it before trying again.`,
        );
      if (codeOf(error) === "ECONNCLOSED" || (error instanceof DBusError && GONE.test(error.dbusName ?? "")))
        throw stale();
      throw unsupported(`did not take ${name}`);
    }
  }

  get<T>(name: string, reply: z.ZodMiniType<T>): Promise<T> {
    return this.call("org.freedesktop.DBus.Properties.Get", reply, "ss", ...Object.values(split(name)));
  }
}

function split(name: string): { interface: string; member: string } {
  const dot = name.lastIndexOf(".");
  return { interface: name.slice(0, dot), member: name.slice(dot + 1) };
}

/** Connects on first use, and again on the first use after the bus has gone. */
export class AccessibilityBus {
  private current?: Promise<MessageBus>;

  constructor(private readonly sessionAddress: string) {}

  connection(): Promise<MessageBus> {
    this.current ??= this.open().catch((error) => {
      this.current = undefined;
      throw new Failure(
        "accessibility_unavailable",
        `The accessibility bus cannot be reached (${messageOf(error)}). Check that at-spi2-core runs in this session.`,
      );
    });
    return this.current;
  }

  async close(): Promise<void> {
    closeBus(await this.current?.catch(() => undefined));
  }

  private async open(): Promise<MessageBus> {
    const question = { destination: "org.a11y.Bus", path: "/org/a11y/bus", ...split("org.a11y.Bus.GetAddress") };
    const bus = await connectBus(await askBus<string>(this.sessionAddress, (session) => session.invoke(question)));
    bus.connection.on("close", () => {
      this.current = undefined;
    });
    return bus;
  }
}
