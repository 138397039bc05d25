// Connections that the runtime's WebSocket and fetch cannot make for us.
import type { Socket } from "node:net";
import type { ConnectionOptions, TLSSocket } from "node:tls";
import { builtin } from "../../base/builtin.ts";
import { unlessAborted } from "../../process/timer.ts";
import { type ForwardProxy, proxyHeaders } from "./proxy.ts";

function portOf({ port, protocol }: URL): number {
  return Number(port || (protocol === "https:" || protocol === "wss:" ? 443 : 80));
}

/** A TLS connection to the address, whose handshake has finished. */
export async function openTls(
  url: URL,
  tls: ConnectionOptions,
  proxy: ForwardProxy | undefined,
  signal: AbortSignal,
): Promise<TLSSocket> {
  const host = hostOf(url);
  const way = proxy ? { socket: await openTunnel(url, proxy, signal) } : { port: portOf(url) };
  const servername = builtin("node:net").isIP(host) ? undefined : host;
  const socket = builtin("node:tls").connect({ ...tls, ...way, host, servername });
  await ready(socket, "secureConnect", signal);
  return socket;
}

/** Asks the proxy for a connection to the address. */
export async function openTunnel(url: URL, proxy: ForwardProxy, signal: AbortSignal): Promise<Socket> {
  const near = new URL(proxy.origin);
  const secure = near.protocol === "https:";
  const socket = secure
    ? await openTls(near, { ca: proxy.ca, rejectUnauthorized: true }, undefined, signal)
    : builtin("node:net").connect(portOf(near), hostOf(near));
  const authority = `${url.hostname}:${portOf(url)}`;
  const headers = Object.entries({ Host: authority, ...proxyHeaders(proxy) }).map((pair) => `${pair.join(": ")}\r\n`);
  let head = "";
  const listen = (bytes: Buffer): void => {
    head += bytes.toString("latin1");
    if (!head.includes("\r\n\r\n") && head.length < 65_536) return;
    socket.off("data", listen);
    const status = /^HTTP\/1\.\d (\d{3})/.exec(head)?.[1];
    if (status === "200") socket.emit("tunnel");
    else socket.destroy(new Error(`Proxy connection failed: ${status ?? "not HTTP"}`));
  };
  socket.on("data", listen).write(`CONNECT ${authority} HTTP/1.1\r\n${headers.join("")}\r\n`);
  await ready(socket, "tunnel", signal);
  return socket;
}

function hostOf({ hostname }: URL): string {
  return hostname.replace(/^\[|\]$/g, "");
}

async function ready(socket: Socket, event: string, signal: AbortSignal): Promise<void> {
  const { promise, resolve, reject } = Promise.withResolvers<void>();
  socket.on(event, resolve).on("error", reject);
  socket.on("close", () => reject(new Error("the connection was cut short")));
  await unlessAborted(promise, signal).catch((error: unknown) => {
    socket.destroy();
    throw error;
  });
}
