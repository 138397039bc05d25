import { closeSync, constants, fstatSync, lstatSync, openSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Failure, messageOf } from "../base/failure.ts";
import { replaceFile } from "../base/replace-file.ts";
import { ownUid } from "../ffi/libc.ts";
import type { Claim } from "./keeper.ts";

const MAX_TOKEN_BYTES = 256;

export function tokenPathBeside(socketPath: string): string {
  return join(dirname(socketPath), "mac-control.token");
}

/** Read for every request, so that a replaced token takes effect at once. */
export function readControlToken(socketPath: string): string {
  const path = tokenPathBeside(socketPath);
  let fd: number | undefined;
  try {
    // Without O_NONBLOCK a named pipe in its place would hang us.
    fd = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const file = fstatSync(fd);
    if (!file.isFile() || file.nlink !== 1 || file.uid !== ownUid()) throw new Error("it is not a plain file of yours");
    if ((file.mode & 0o777) !== 0o600) throw new Error("its mode is not 0600");
    if (file.size > MAX_TOKEN_BYTES) throw new Error(`it is longer than ${MAX_TOKEN_BYTES} bytes`);
    const token = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(fd)).replace(/^[\r\n]+|[\r\n]+$/g, "");
    if (token === "") throw new Error("it is empty");
    return token;
  } catch (error) {
    const message = `Cannot use the token ${path}: ${messageOf(error)}. Remove it and restart the app.`;
    throw new Failure("authentication_failed", message);
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** For the holder of the lease. An unsafe token is reported, not repaired: somebody may have read it. */
export function ensureControlToken(socketPath: string): void {
  controlTokenClaim(socketPath).restore();
  readControlToken(socketPath);
}

export function controlTokenClaim(socketPath: string): Claim {
  const path = tokenPathBeside(socketPath);
  return {
    paths: () => [path],
    restore: () =>
      !lstatSync(path, { throwIfNoEntry: false }) &&
      replaceFile(path, crypto.getRandomValues(Buffer.alloc(32)).toString("hex")),
  };
}
