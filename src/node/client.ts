import * as z from "zod/mini";
import type { Client } from "../commands/command.ts";
import { unavailable } from "../commands/failure.ts";
import type { Connection } from "../gateway/connection.ts";
import { pinnedTlsOptions } from "../gateway/pin.ts";
import type { Endpoint } from "../gateway/socket.ts";
import { Publication } from "./publication.ts";

const SKILLS_CACHE_MS = 90_000;
const CAPABILITY = /\/__openclaw__\/cap\/[^/]+(?=\/?$)/;
const REFRESH_TIMEOUT_MS = 8000;

const surfacesSchema = z.object({ pluginSurfaceUrls: z.object({ canvas: z.string() }) });
const binsSchema = z.object({ bins: z.array(z.string()) });

/** The capability is the Gateway's, and the address ours: the Gateway may not know of a tunnel or a proxy. */
export function hostedUrl(gatewayUrl: string, surfaceUrl: string, path: string): string | undefined {
  const capability = CAPABILITY.exec(URL.parse(surfaceUrl)?.pathname ?? "");
  if (!capability) return undefined;
  const gateway = new URL(gatewayUrl);
  const prefix = capability.input.slice(0, capability.index) || gateway.pathname.replace(/\/$/, "");
  return `${gateway.protocol.replace("ws", "http")}//${gateway.host}${prefix}${capability[0]}${path}`;
}

/** One connection to a Gateway, as the commands see it. */
export function clientOf(connection: Connection, endpoint: Endpoint): Client {
  let skills = { bins: [] as string[], expires: 0 };
  const publications = new Map<string, Publication>();
  return {
    address: endpoint.farEnd ?? endpoint.url,
    signal: connection.signal,
    async emit(event, payload) {
      await connection.request("node.event", { event, payloadJSON: JSON.stringify(payload) }).catch(() => {});
    },
    publish: (method, params) =>
      publications.getOrInsertComputed(method, () => new Publication(connection, method)).set(params),
    onPaired: (listener) => connection.onEvent((event) => event === "node.pair.resolved" && listener()),
    async skillBins(signal) {
      if (skills.expires > performance.now()) return skills.bins;
      const reply = binsSchema.safeParse(await connection.request("skills.bins", {}, { signal }).catch(() => {})).data;
      if (reply) skills = { bins: reply.bins, expires: performance.now() + SKILLS_CACHE_MS };
      return reply?.bins ?? [];
    },
    async hostedPage(path, signal) {
      const refreshed = await connection
        .request("node.pluginSurface.refresh", { surface: "canvas" }, { signal, timeoutMs: REFRESH_TIMEOUT_MS })
        .catch(() => connection.hello);
      const surface = surfacesSchema.safeParse(refreshed).data?.pluginSurfaceUrls.canvas;
      const url = surface && hostedUrl(endpoint.url, surface, path);
      if (!url)
        throw unavailable("CANVAS_HOST_NOT_CONFIGURED", "the Gateway hosts no canvas. Enable its canvas plugin.");
      const { tlsFingerprint } = endpoint;
      if (tlsFingerprint === undefined) return { url };
      const { ca } = await pinnedTlsOptions(new URL(endpoint.url), tlsFingerprint, signal, endpoint.proxy);
      return { url, tlsFingerprint, tlsCertificate: String(ca) };
    },
  };
}
