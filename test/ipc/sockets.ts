import { once } from "node:events";
import { connect } from "node:net";
import { join } from "node:path";
import { type ExchangeOptions, exchange } from "../../src/ipc/client.ts";
import { type ListenOptions, listen } from "../../src/ipc/listener.ts";
import { scratchDir } from "../support/scratch.ts";

export const MIB = 1024 * 1024;

/** A listener that echoes, and refuses with the bare reason. */
export function startListener(options: Partial<ListenOptions> = {}) {
  const path = options.path ?? join(scratchDir(), "test.sock");
  const listener = listen({
    path,
    maxRequestBytes: 4 * MIB,
    refusal: (reason) => reason,
    serve: async (request) => request,
    ...options,
  });
  return {
    path,
    stop: listener.stop,
    ask: (request, more: Partial<ExchangeOptions> = {}) =>
      exchange({ path, request, maxReplyBytes: 16 * MIB, framing: options.framing, ...more }),
    [Symbol.asyncDispose]: listener.stop,
  };
}

/** A client that does only what the test tells it to. `received` resolves when the server has closed. */
export async function rawClient(path: string) {
  const socket = connect(path);
  await once(socket, "connect");
  let text = "";
  socket.on("data", (chunk) => {
    text += chunk;
  });
  socket.on("error", () => {});
  return { socket, received: new Promise<string>((resolve) => socket.on("close", () => resolve(text))) };
}

export function aborted(signal: AbortSignal): Promise<string> {
  return new Promise((resolve) => signal.addEventListener("abort", () => resolve(signal.reason.code)));
}

export function codeThrownBy(action: () => unknown): string | undefined {
  try {
    action();
  } catch (error) {
    return error.code;
  }
}

export const codeRejectedBy = (promise: Promise<unknown>) =>
  promise.then(
    () => "no error",
    (error) => error.code,
  );
