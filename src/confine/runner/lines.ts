// What the app and the sandbox's processes say to each other: one JSON value a line.

/** Room for the largest request, with every byte escaped. */
const MAX_LINE_BYTES = 16 * 1024 * 1024;
export const MAX_ERROR_LENGTH = 8192;
const NEWLINE = 0x0a;

export async function send(sink: Bun.FileSink, message: unknown): Promise<void> {
  try {
    await Promise.all([sink.write(`${JSON.stringify(message)}\n`), sink.flush()]);
  } catch {
    // That the other side has gone is learnt from the end of its output.
  }
}

export async function* linesOf(stream: ReadableStream<Uint8Array>): AsyncGenerator<string> {
  let parts: Uint8Array[] = [];
  let size = 0;
  for await (const bytes of stream) {
    const chunk = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    for (let start = 0; start < chunk.length; ) {
      const newline = chunk.indexOf(NEWLINE, start);
      const part = chunk.subarray(start, newline < 0 ? chunk.length : newline);
      size += part.length;
      if (size > MAX_LINE_BYTES) throw new Error("A message is too long.");
      parts.push(part);
      if (newline < 0) break;
      yield (parts.length > 1 ? Buffer.concat(parts) : part).toString();
      [parts, size, start] = [[], 0, newline + 1];
    }
  }
}
