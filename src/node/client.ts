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

const eventParams = (event: string, payload: object): object => ({ event, payloadJSON: JSON.stringify(payload) });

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
  const reports = new Map<string, object>();
  const publish = (subject: string, method: string, params: object): void =>
    publications.getOrInsertComputed(subject, () => new Publication(connection, method)).set(params);
  const reportAgain = (event: string): void => {
    if (event === "node.pair.resolved") for (const [name, params] of reports) publish(name, "node.event", params);
  };
  return {
    address: endpoint.farEnd ?? endpoint.url,
    signal: connection.signal,
    async emit(event, payload) {
      await connection.request("node.event", eventParams(event, payload)).catch(() => {});
    },
    report(event, payload) {
      if (reports.size === 0) connection.onEvent(reportAgain);
      const params = eventParams(event, payload);
      reports.set(event, params);
      publish(event, "node.event", params);
    },
    publish: (method, params) => publish(method, method, params),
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
