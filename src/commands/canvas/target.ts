import { existsSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import * as z from "zod/mini";
import { check } from "../../base/schema.ts";
import type { CanvasView } from "../../desktop/desktop.ts";
import { pinnedTlsOptions } from "../../gateway/pin.ts";
import type { Profile } from "../../state/profile.ts";
import type { Invocation } from "../command.ts";
import { invalid, unavailable } from "../context.ts";

const HOSTED = /^(\/__openclaw__\/canvas(?:\/[^?#]*)?)([?#].*)?$/;
const LOCAL = /^openclaw-canvas:\/\/([^/\\?#@:]+)(\/[^?#]*)?([?#].*)?$/i;
const CAPABILITY = /\/__openclaw__\/cap\/[^/]+(?=\/?$)/;
const REFRESH_TIMEOUT_MS = 8000;

const surfacesSchema = z.object({ pluginSurfaceUrls: z.object({ canvas: z.string() }) });

export interface CanvasTarget {
  /** Absent for a document that the Gateway hosts. */
  session?: string;
  path: string;
  /** The query and fragment. */
  suffix: string;
}

/** However many times a server decodes it, the segment must stay one name. */
function isPlainSegment(segment: string): boolean {
  const decoded = segment.replace(/%([0-7][0-9a-f])/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
  return decoded === segment ? !/^\.{0,2}$|[/\\\p{Cc}]/u.test(segment) : isPlainSegment(decoded);
}

export function parseTarget(text: string): CanvasTarget {
  const [hosted, local] = [HOSTED.exec(text), LOCAL.exec(text)];
  if (!hosted && !local) {
    throw invalid("a canvas target is a path under /__openclaw__/canvas/, or openclaw-canvas://SESSION/PATH.");
  }
  const path = hosted?.[1] ?? local?.[2] ?? "/";
  if (!path.replace(/\/$/, "").split("/").slice(1).every(isPlainSegment)) {
    throw invalid('a canvas path may hold no empty, "." or ".." segment, and no encoded slash or backslash.');
  }
  return { session: local?.[1], path, suffix: hosted?.[2] ?? local?.[3] ?? "" };
}

function localRoot(profile: Profile, session: string): string {
  const shared = process.platform === "darwin" && profile.name === "default";
  const parent = shared ? join(profile.home, "Library/Application Support/OpenClaw") : profile.hostDir;
  return join(parent, "canvas", session.replace(/[^\w-]/g, "_"));
}

export function localView(profile: Profile, session: string, { path, suffix }: CanvasTarget): CanvasView {
  const folder = localRoot(profile, session);
  let file: string;
  try {
    file = join(folder, decodeURIComponent(path));
  } catch {
    throw invalid('the canvas path has a broken escape. Write "%" as %25.');
  }
  if (existsSync(file) && statSync(file).isDirectory()) file = join(file, "index.html");
  if (!existsSync(file)) throw invalid(`there is no canvas page at ${file}.`);
  const [root, real] = [realpathSync(folder), realpathSync(file)];
  if (!real.startsWith(`${root}/`)) throw invalid(`${file} links to a place outside the session's canvas folder.`);
  return { url: pathToFileURL(real).href + suffix, root };
}

/** The capability is the Gateway's, and the address ours: the Gateway may not know of a tunnel or a proxy. */
export function hostedUrl(gatewayUrl: string, surfaceUrl: string, { path, suffix }: CanvasTarget): string | undefined {
  const capability = CAPABILITY.exec(URL.parse(surfaceUrl)?.pathname ?? "");
  if (!capability) return undefined;
  const gateway = new URL(gatewayUrl);
  const prefix = capability.input.slice(0, capability.index) || gateway.pathname.replace(/\/$/, "");
  return `${gateway.protocol.replace("ws", "http")}//${gateway.host}${prefix}${capability[0]}${path}${suffix}`;
}

export async function hostedView(target: CanvasTarget, { connection, endpoint, signal }: Invocation) {
  const refreshed = await connection
    .request("node.pluginSurface.refresh", { surface: "canvas" }, { signal, timeoutMs: REFRESH_TIMEOUT_MS })
    .catch(() => connection.hello);
  const surfaces = check(surfacesSchema, refreshed);
  const url = surfaces.ok && hostedUrl(endpoint.url, surfaces.value.pluginSurfaceUrls.canvas, target);
  if (!url) {
    throw unavailable("CANVAS_HOST_NOT_CONFIGURED", "the Gateway hosts no canvas. Enable its canvas plugin.");
  }
  const { tlsFingerprint } = endpoint;
  if (tlsFingerprint === undefined) return { url } satisfies CanvasView;
  const { ca } = await pinnedTlsOptions(new URL(endpoint.url), tlsFingerprint, signal);
  return { url, tlsFingerprint, tlsCertificate: String(ca) } satisfies CanvasView;
}
