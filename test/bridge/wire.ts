// A client that shares no code with the host. Tests give it JSON as text, written from the protocol's description.
import { join } from "node:path";
import type { Product } from "../support/harness/product.ts";
import { writeSettings } from "../support/settings.ts";

/** All that the host writes before it closes. Without `end` the request is left unfinished. */
export async function send(path: string, request: string | Buffer, end = true): Promise<string> {
  const chunks: Buffer[] = [];
  const closed = Promise.withResolvers<void>();
  let rest = Buffer.from(request);
  const write = (socket: Bun.Socket) => {
    rest = rest.subarray(Math.max(0, socket.write(rest)));
    if (end && rest.length === 0) socket.shutdown();
  };
  const done = () => closed.resolve();
  const socket = await Bun.connect({
    unix: path,
    allowHalfOpen: true,
    socket: {
      open: write,
      drain: write,
      data: (_, chunk) => void chunks.push(chunk),
      end: done,
      close: done,
      error: done,
    },
  });
  await closed.promise;
  socket.close();
  return Buffer.concat(chunks).toString();
}

export const ask = async (path: string, request: string) => JSON.parse(await send(path, request));

export const handshake = (minor: number, major = 1) =>
  `{"handshake":{"_0":{"protocolVersion":{"major":${major},"minor":${minor}},"client":{"bundleIdentifier":"boo.peekaboo.peekaboo","teamIdentifier":"FWJYW4S8P8","processIdentifier":5120}}}}`;

export const STATUS = '{"permissionsStatus":{}}';
export const OK = { ok: {} };
export const failed = (code: string, more = {}) => ({ error: { _0: { code, ...more } } });

/** Switches the bridge on for these programs, and gives its socket's path. */
export function enableBridge({ profile }: Pick<Product, "profile">, clients = [process.execPath]): string {
  writeSettings(profile, { "bridge.clients": clients, "bridge.enabled": true });
  return join(profile.stateDir, "bridge.sock");
}
