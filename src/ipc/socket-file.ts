import { chmodSync, lstatSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { Failure, messageOf } from "../base/failure.ts";
import { ownUid, setUmask } from "../ffi/libc.ts";
import { isFileAt } from "./directory.ts";

/** What fits in `sun_path` on macOS. Bun accepts longer paths, but other programs cannot connect to them. */
export const MAX_SOCKET_PATH_BYTES = 103;

export function checkSocketPathLength(path: string): void {
  const bytes = Buffer.byteLength(path);
  if (bytes <= MAX_SOCKET_PATH_BYTES) return;
  throw new Failure(
    "path_too_long",
    `The socket path ${path} has ${bytes} bytes; the limit is ${MAX_SOCKET_PATH_BYTES}. Choose a shorter directory.`,
  );
}

export interface SocketFile {
  isInPlace(): boolean;
  /** Stops accepting, and removes the file if it is still ours. Open connections go on. */
  unbind(): void;
}

/** Listens at `path`, whose lease the caller holds, so a socket found there is stale. */
export function bindSocketFile<Data>(path: string, handlers: Bun.SocketHandler<Data>): SocketFile {
  const existing = lstatSync(path, { throwIfNoEntry: false });
  if (existing && !(existing.isSocket() && existing.uid === ownUid())) {
    throw new Failure("path_taken", `${path} exists and is not a socket of yours. Move it away and try again.`);
  }
  // On stopping, Bun unlinks the path that it bound, even if a successor's socket is there by then.
  // So it binds a temporary name, which we rename.
  const draft = draftBeside(path);
  const umask = setUmask(0o077);
  let server: Bun.UnixSocketListener<Data> | undefined;
  try {
    server = Bun.listen({ unix: draft, allowHalfOpen: true, socket: handlers });
    chmodSync(draft, 0o600);
    const ours = lstatSync(draft, { bigint: true });
    renameSync(draft, path);
    return {
      isInPlace: () => isFileAt(path, ours),
      unbind() {
        try {
          if (isFileAt(path, ours)) rmSync(path, { force: true });
        } finally {
          server?.stop();
        }
      },
    };
  } catch (error) {
    server?.stop();
    throw new Failure("listen_failed", `Cannot listen on ${path}: ${messageOf(error)}. Check its directory.`);
  } finally {
    setUmask(umask);
  }
}

function draftBeside(path: string): string {
  const directory = dirname(path);
  const room = MAX_SOCKET_PATH_BYTES - Buffer.byteLength(directory) - 1;
  return join(directory, `~${crypto.randomUUID().slice(0, 8)}`.slice(0, room));
}
