// The one way to a D-Bus. The library is loaded by the first connection.
import type { MessageBus } from "dbus-native";

/** A program answers from its main loop, so a frozen one never does. */
export const ANSWER_TIMEOUT_MS = 2000;

/** Only to a local socket: other kinds of address name a host, or a program to run. */
export async function connectBus(address = ""): Promise<MessageBus> {
  const [, kind, name] = /(?:^|;)unix:(?:[^;]*,)?(path|abstract)=([^,;]+)/.exec(address) ?? [];
  if (!name) throw new Error("its address is not a Unix socket");
  const socket = (kind === "abstract" ? "\0" : "") + decodeURIComponent(name);
  const { createClient } = await import("dbus-native");
  // `direct` leaves the greeting to us, so that its failure rejects here.
  const options = { direct: true, fdTransport: false, plainValues: true, authMethods: ["EXTERNAL"] };
  const bus = createClient({ socket, timeout: ANSWER_TIMEOUT_MS, ...options });
  bus.connection.on("error", () => closeBus(bus));
  try {
    bus.name = await bus.invokeDbus<string>({ member: "Hello" });
    return bus;
  } catch (error) {
    closeBus(bus);
    throw error;
  }
}

export function closeBus(bus: MessageBus | undefined): void {
  bus?.connection.stream.destroy();
}

/** Connects for the length of one question. */
export async function askBus<T>(
  address: string | undefined,
  question: (bus: MessageBus) => PromiseLike<T>,
): Promise<T> {
  const bus = await connectBus(address);
  return Promise.try(question, bus).finally(() => closeBus(bus));
}
