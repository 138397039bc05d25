import { closeSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import * as z from "zod/mini";
import { type Directory, statusOf } from "../../ffi/directory.ts";
import { toBytePath } from "../../undo/paths.ts";
import { chunksOf, MAX_BYTES, sha256Of, USUAL_BYTES } from "./content.ts";
import { byName, compareNames, type Entry, entriesOf, modifiedMs, sorted } from "./entries.ts";
import { failed, identityChanged } from "./replies.ts";
import { END_OF_TAR, tarMember } from "./tar.ts";
import { absolute, anything, limit, Opened, targetSchema } from "./target.ts";
import { fileIdOf, type View } from "./view.ts";

const MAX_ENTRIES = 5000;
const MAX_DEPTH = 256;
/** How many times larger than its archive's limit a tree may be. */
const MAX_RATIO = 4;

export const archiveSchema = z.extend(targetSchema, { maxBytes: anything });

interface Visit extends Entry {
  parent: Directory;
  relative: string;
}

/** All that is not hidden, each folder before what it holds. It stops at what no Gateway would accept. */
async function* walk(view: View, top: Directory, root: string, maxBytes: number): AsyncGenerator<Visit> {
  let [count, bytes] = [0, 0];
  const tooLarge = (problem: string): Error => failed("TREE_TOO_LARGE", problem, root);
  async function* visit(parent: Directory, folder: string, prefix: string, depth: number): AsyncGenerator<Visit> {
    if (depth > MAX_DEPTH) throw tooLarge(`directory tree is more than ${MAX_DEPTH} levels deep`);
    const entries = await entriesOf(view, parent, folder, MAX_ENTRIES);
    count += entries.length;
    if (count > MAX_ENTRIES) throw tooLarge(`directory tree exceeds ${MAX_ENTRIES} entries`);
    for (const entry of await sorted(entries, byName, view.pace)) {
      const { name, path, status } = entry;
      if ((status.kind !== "file" && status.kind !== "folder") || toBytePath(name) !== entry.bytes)
        throw failed(
          "READ_ERROR",
          `an archive holds only files and folders with UTF-8 names, and ${path} is none`,
          root,
        );
      if (status.kind === "file") {
        if (status.size > MAX_BYTES) throw tooLarge(`${path} has more than ${MAX_BYTES} bytes`);
        bytes += status.size;
        if (bytes > maxBytes * MAX_RATIO)
          throw tooLarge(`directory tree exceeds estimated size limit (${maxBytes} bytes raw)`);
      }
      yield { ...entry, parent, relative: prefix + name };
      if (status.kind !== "folder") continue;
      using directory = parent.enter(entry.bytes);
      yield* visit(directory, path, `${prefix}${name}/`, depth + 1);
    }
  }
  yield* visit(top, root, "", 1);
}

async function packed({ parent, bytes, path, relative, status }: Visit, signal: AbortSignal): Promise<Buffer> {
  const member = { name: `./${relative}`, mode: status.mode, modifiedMs: modifiedMs(status) };
  if (status.kind === "folder") return tarMember({ ...member, name: `${member.name}/` });
  using held = new DisposableStack();
  const fd = held.adopt(parent.read(bytes), closeSync);
  if (fileIdOf(statusOf(fd)) !== fileIdOf(status)) throw identityChanged(path);
  return tarMember({ ...member, content: Buffer.concat(await Array.fromAsync(chunksOf(fd, MAX_BYTES, signal))) });
}

export async function fetchDirectory(params: z.infer<typeof archiveSchema>, view: View): Promise<object> {
  using found = new Opened(view, absolute(params.path), params, "directory not found");
  const directory = found.enter();
  const reply = { ok: true, path: found.path, binding: found.binding(directory.fd) };
  const maxBytes = limit(params.maxBytes, USUAL_BYTES, MAX_BYTES);
  const entries: string[] = [];
  const gzipped: Buffer[] = [];
  let tarBytes = 0;
  const visits = walk(view, directory, found.path, maxBytes);
  if (params.preflightOnly) {
    for await (const { relative } of visits) entries.push(relative);
    return { ...reply, tarBase64: "", tarBytes, sha256: "", fileCount: entries.length, entries, preflightOnly: true };
  }

  async function* members(): AsyncGenerator<Buffer> {
    for await (const visit of visits) {
      entries.push(visit.relative);
      yield await packed(visit, view.signal);
    }
    yield END_OF_TAR;
  }
  try {
    await pipeline(members, createGzip(), async (output: AsyncIterable<Buffer>) => {
      for await (const chunk of output) {
        tarBytes += chunk.length;
        if (tarBytes > maxBytes) throw failed("TREE_TOO_LARGE", `tarball exceeded ${maxBytes} byte limit`, found.path);
        gzipped.push(chunk);
      }
    });
  } finally {
    // The walk must have ended before its folder is closed.
    await visits.return(undefined);
  }
  const tar = Buffer.concat(gzipped);
  entries.sort(compareNames);
  return {
    ...reply,
    tarBase64: tar.toBase64(),
    tarBytes,
    sha256: await sha256Of(tar),
    fileCount: entries.length,
    entries,
  };
}
