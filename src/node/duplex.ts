// Upstream's byte messages beside a call: cut into JSON frames, which go out as progress and come in as input.
import * as z from "zod/mini";
import { checkJson } from "../base/schema.ts";
import type { ByteStream } from "../commands/command.ts";
import { invalid } from "../commands/failure.ts";
import type { Connection } from "../gateway/connection.ts";
import { unlessAborted } from "../process/timer.ts";

const FRAGMENT_BYTES = 8192;
const MAX_MESSAGE_BYTES = 1024 * 1024;
/** The sender waits for our answer to each message. */
const MAX_UNREAD = 8;

const inputSchema = z.object({ id: z.string(), payloadJSON: z.string() });
const frameSchema = z.discriminatedUnion("kind", [
  z.object({ v: z.literal(1), kind: z.literal("ready") }),
  z.object({
    v: z.literal(1),
    kind: z.literal("data"),
    message: z.int(),
    index: z.int(),
    last: z.boolean(),
    data: z.base64(),
  }),
]);
const ignoredSchema = z.object({ ignored: z.literal(true) });

/** Undefined if the Gateway made a plain call, with no stream beside it. */
export async function openDuplex(
  connection: Connection,
  { id: invokeId, nodeId }: { id: string; nodeId: string },
  call: AbortSignal,
): Promise<ByteStream | undefined> {
  const broken = new AbortController();
  const signal = AbortSignal.any([call, broken.signal]);
  const unread: Buffer[] = [];
  let fragments: Buffer[] = [];
  let [seq, sent, received, bytes] = [0, 0, 0, 0];
  let wake = (): void => {};

  const put = (frame: object): Promise<unknown> => {
    const chunk = JSON.stringify({ v: 1, ...frame });
    return connection.request("node.invoke.progress", { invokeId, nodeId, seq: seq++, chunk }, { signal });
  };
  const accept = (json: string): string | undefined => {
    const frame = checkJson(frameSchema, json);
    if (!frame.ok) return frame.problem;
    if (frame.value.kind === "ready") return undefined;
    const { message, index, last, data } = frame.value;
    if (message !== received || index !== fragments.length) return "a frame is out of order";
    const fragment = Buffer.from(data, "base64");
    bytes += fragment.length;
    if (bytes > MAX_MESSAGE_BYTES || fragments.push(fragment) > MAX_MESSAGE_BYTES / FRAGMENT_BYTES)
      return "a message is too large";
    if (!last) return undefined;
    if (unread.push(Buffer.concat(fragments)) > MAX_UNREAD) return "too many messages are waiting";
    [fragments, bytes] = [[], 0];
    received++;
    wake();
    return undefined;
  };

  using held = new DisposableStack();
  held.defer(
    connection.onEvent((event, payload) => {
      const input = event === "node.invoke.input" && !signal.aborted ? inputSchema.safeParse(payload).data : undefined;
      const problem = input?.id === invokeId && input.payloadJSON && accept(input.payloadJSON);
      if (problem) broken.abort(invalid(`the stream is broken: ${problem}`));
    }),
  );
  if (ignoredSchema.safeParse(await put({ kind: "ready" })).success) return undefined;
  const listening = held.move();
  return {
    async send(content) {
      const message = sent++;
      const count = Math.max(1, Math.ceil(content.length / FRAGMENT_BYTES));
      for (let index = 0; index < count; index++) {
        const data = content.subarray(index * FRAGMENT_BYTES, (index + 1) * FRAGMENT_BYTES).toBase64();
        await put({ kind: "data", message, index, last: index === count - 1, data });
      }
    },
    async receive() {
      if (unread.length === 0) {
        const arrived = Promise.withResolvers<void>();
        wake = arrived.resolve;
        await unlessAborted(arrived.promise, signal);
      }
      signal.throwIfAborted();
      return unread.shift() as Buffer;
    },
    [Symbol.dispose]: () => listening.dispose(),
  };
}
