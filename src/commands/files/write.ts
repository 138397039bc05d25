import { accessSync, constants } from "node:fs";
import { dirname } from "node:path";
import * as z from "zod/mini";
import { check } from "../../base/schema.ts";
import type { ByteStream, Call } from "../command.ts";
import { invalid } from "../failure.ts";
import { MAX_BYTES, MIB, sha256Of } from "./content.ts";
import { Destination } from "./destination.ts";
import { permit, recorded } from "./permit.ts";
import { failed, identityChanged } from "./replies.ts";
import { absolute, anything, flag, Opened, targetSchema, text } from "./target.ts";
import type { View } from "./view.ts";

export const writeSchema = z.extend(targetSchema, {
  contentBase64: text,
  expectedSha256: text,
  overwrite: flag,
  createParents: flag,
  rejectHardlinks: flag,
});
export const createSchema = z.extend(targetSchema, {
  sizeBytes: anything,
  maxBytes: anything,
  expectedSha256: anything,
  createParents: flag,
});

const count = z.int().check(z.nonnegative());
const announcedSchema = z
  .object({
    sizeBytes: count,
    maxBytes: z.nullish(count),
    expectedSha256: z.string().check(z.regex(/^[a-f\d]{64}$/i, "must be a SHA-256 digest"), z.toLowerCase()),
  })
  .check(
    z.refine(
      ({ sizeBytes, maxBytes }) => sizeBytes <= (maxBytes ?? 50 * MIB),
      "sizeBytes exceeds the authorized byte limit",
    ),
  );

/** Either alphabet, with or without its padding, and nothing else: a slip must not become a damaged file. */
function decoded(base64: string | undefined): Buffer<ArrayBuffer> {
  if (base64 === undefined) throw failed("INVALID_BASE64", "contentBase64 is required");
  const content = Buffer.from(base64, "base64");
  if (content.toBase64({ omitPadding: !base64.endsWith("=") }) !== base64.replaceAll("-", "+").replaceAll("_", "/"))
    throw failed("INVALID_BASE64", "contentBase64 is not valid base64");
  if (content.length > MAX_BYTES)
    throw failed("FILE_TOO_LARGE", `decoded content is ${content.length} bytes; maximum is ${MAX_BYTES} bytes (16 MB)`);
  return content;
}

function checkParent({ missingFolders, path }: Destination, createParents: boolean): void {
  if (missingFolders.length > 0 && !createParents)
    throw failed("PARENT_NOT_FOUND", `parent directory does not exist: ${dirname(path)}`);
}

const exists = (path: string): Error =>
  failed("EXISTS_NO_OVERWRITE", `file already exists and overwrite is false: ${path}`);

function checkReplaceable({ existing, path, isLink }: Destination, params: z.infer<typeof writeSchema>): void {
  if (isLink) throw failed("SYMLINK_TARGET_DENIED", `path is a symlink; refusing to write through it: ${params.path}`);
  if (!existing) return;
  if (existing.kind === "folder") throw failed("IS_DIRECTORY", `path resolves to a directory: ${path}`);
  if (!params.overwrite) throw exists(path);
  if (existing.kind !== "file") throw failed("WRITE_ERROR", `path is not a regular file: ${path}`);
  if (params.rejectHardlinks && existing.links > 1)
    throw failed("HARDLINK_TARGET_DENIED", "refusing to overwrite a file with hard links");
  // Replacing a file would get round its mode.
  accessSync(path, constants.W_OK);
}

export async function write(params: z.infer<typeof writeSchema>, view: View): Promise<object> {
  absolute(params.path);
  const content = decoded(params.contentBase64);
  const sha256 = await sha256Of(content);
  using destination = new Destination(view, params);
  const { path, existing } = destination;
  const wasThere = params.expectedBinding === undefined || destination.checkBinding(params.expectedBinding);
  checkParent(destination, params.createParents);
  checkReplaceable(destination, params);
  if (existing && !wasThere) throw identityChanged(path);
  const expected = params.expectedSha256?.toLowerCase() || sha256;
  if (expected !== sha256)
    throw failed("INTEGRITY_FAILURE", `sha256 mismatch: expected ${expected}, got ${sha256}`, path);
  await permit(view, "file.write", destination);

  const reply = { ok: true, path, size: content.length, sha256, overwritten: existing !== undefined };
  if (params.preflightOnly)
    return { ...reply, binding: destination.binding(), rejectHardlinks: params.rejectHardlinks || undefined };
  const identity = await recorded(view, "file.write", destination, (check) =>
    destination.publish([content], existing, check),
  );
  if (!identity) throw params.overwrite ? identityChanged(path) : exists(path);
  return { ...reply, binding: { kind: "existing", ...identity } };
}

/** An empty message ends it. */
async function* received(stream: ByteStream, size: number, sha256: string): AsyncGenerator<Uint8Array> {
  const hash = new Bun.CryptoHasher("sha256");
  let left = size;
  for (let chunk = await stream.receive(); chunk.length > 0; chunk = await stream.receive()) {
    left -= chunk.length;
    if (left < 0) throw invalid("file.create chunk exceeds the admitted byte limit");
    hash.update(chunk);
    yield chunk;
    await stream.send(Buffer.from("ack"));
  }
  if (left > 0 || hash.digest("hex") !== sha256) throw invalid("file.create content size or digest does not match");
}

/** Takes the content from a stream, and replaces nothing. */
export async function create(params: z.infer<typeof createSchema>, view: View, { openStream }: Call): Promise<object> {
  const announced = check(announcedSchema, params);
  if (!announced.ok) throw failed("INVALID_PARAMS", `file.create ${announced.problem}`);
  const { sizeBytes: size, expectedSha256: sha256 } = announced.value;
  using destination = new Destination(view, params);
  const { path, existing } = destination;
  checkParent(destination, params.createParents);
  if (destination.isLink || (existing && existing.kind !== "file"))
    throw failed("NOT_FILE", "create target is not a regular file");
  await permit(view, "file.create", destination);
  if (params.preflightOnly) return { ok: true, path, size, sha256, binding: destination.binding() };

  destination.checkBinding(params.expectedBinding);
  const identity = await recorded(view, "file.create", destination, async (check) => {
    using stream = await openStream?.(view.signal);
    if (!stream) throw failed("DUPLEX_REQUIRED", "file.create requires binary duplex transport");
    return await destination.publish(received(stream, size, sha256), undefined, check);
  });
  if (identity) return { ok: true, path, status: "created", size, sha256, binding: { kind: "existing", ...identity } };
  using found = new Opened(view, path, {}, "path not found");
  return { ok: true, path, status: "exists", binding: found.binding(found.open()) };
}
