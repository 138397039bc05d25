import { fstatSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import * as z from "zod/mini";
import { isWithin } from "../../base/paths.ts";
import type { ByteStream, Call } from "../command.ts";
import { chunksOf, MAX_BYTES, sha256Of, typeOf, USUAL_BYTES } from "./content.ts";
import { failed } from "./replies.ts";
import { absolute, anything, checkRoute, hidden, limit, locate, Opened, type Target, targetSchema } from "./target.ts";
import type { View } from "./view.ts";

export const statSchema = targetSchema;
export const fetchSchema = z.extend(targetSchema, { maxBytes: anything, transport: anything, rootPath: anything });
type Fetch = z.infer<typeof fetchSchema>;

export async function stat(params: Target, view: View): Promise<object> {
  using found = new Opened(view, absolute(params.path), params, "path not found");
  const fd = found.open();
  if (await view.hasHiddenName(found.status)) throw hidden(found.path);
  const { size, mtimeMs } = fstatSync(fd);
  const type = found.status.kind === "folder" ? "directory" : "file";
  const preflightOnly = params.preflightOnly || undefined;
  return { ok: true, path: found.path, type, size, mtimeMs, binding: found.binding(fd), preflightOnly };
}

/** In a stream the caller's limit is the only one. */
function maxBytesOf({ transport, maxBytes }: Fetch): number {
  if (transport === undefined) return limit(maxBytes, USUAL_BYTES, MAX_BYTES);
  if (transport !== "binary") throw failed("INVALID_PARAMS", 'file.fetch transport must be "binary" when supplied');
  if (typeof maxBytes === "number" && Number.isSafeInteger(maxBytes) && maxBytes > 0) return maxBytes;
  throw failed("INVALID_PARAMS", "binary file.fetch maxBytes must be a positive safe integer");
}

/** Under `rootPath`, only links to folders are followed, and only within it. */
function checkRoot({ rootPath, followSymlinks }: Fetch, view: View, path: string, real: string): void {
  const root = absolute(rootPath);
  checkRoute({}, root, locate(view, root).real, "Read");
  if (!isWithin(path, root) || !isWithin(real, root)) throw failed("READ_ERROR", "path is outside rootPath", root);
  if (followSymlinks) checkRoute({}, join(locate(view, dirname(path)).real, basename(path)), real, "Read");
}

export async function fetchFile(params: Fetch, view: View, { openStream, signal }: Call): Promise<object> {
  const asked = absolute(params.path);
  const maxBytes = maxBytesOf(params);
  using found = new Opened(view, asked, params, "file not found");
  const { path, status } = found;
  if (params.rootPath !== undefined) checkRoot(params, view, asked, path);
  if (status.kind !== "file")
    throw failed("IS_DIRECTORY", status.kind === "folder" ? "path is a directory" : "path is not a regular file", path);
  // As upstream: its other name may lie outside the paths that the Gateway allows.
  if (status.links > 1) throw failed("READ_ERROR", "refusing to read a file with hard links. Fetch a copy of it", path);
  const fd = found.open();
  const reply = { ok: true, path, mimeType: "", base64: "", binding: found.binding(fd) };
  if (status.size > maxBytes)
    throw failed("FILE_TOO_LARGE", `file size ${status.size} exceeds limit ${maxBytes}`, path);
  if (params.preflightOnly) return { ...reply, size: status.size, sha256: "", preflightOnly: true };

  const chunks = chunksOf(fd, maxBytes, signal);
  if (params.transport === undefined) {
    const content = Buffer.concat(await Array.fromAsync(chunks));
    const sha256 = await sha256Of(content);
    return { ...reply, size: content.length, mimeType: typeOf(path, content), base64: content.toBase64(), sha256 };
  }
  using stream = params.expectedBinding === undefined ? undefined : await openStream?.(signal);
  if (!stream)
    throw failed("INVALID_PARAMS", "binary file.fetch requires duplex IO and an authorized filesystem binding");
  return { ...reply, ...(await send(chunks, stream)), transport: "binary" };
}

async function send(chunks: AsyncIterable<Buffer>, stream: ByteStream): Promise<{ size: number; sha256: string }> {
  const expect = async (word: string): Promise<void> => {
    if (!Buffer.from(word).equals(await stream.receive()))
      throw failed("READ_ERROR", "Unexpected file.fetch stream control");
  };
  const hash = new Bun.CryptoHasher("sha256");
  let size = 0;
  await expect("start");
  for await (const chunk of chunks) {
    hash.update(chunk);
    size += chunk.length;
    await stream.send(chunk);
    await expect("ack");
  }
  return { size, sha256: hash.digest("hex") };
}
