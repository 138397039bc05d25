import { realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { CanvasView } from "../../desktop.ts";

const FETCH_TIMEOUT_MS = 30_000;
/** An answer crosses the debugging pipe whole, and Chromium takes messages of up to 100 MB. */
const MAX_FILE_BYTES = 64 * 1024 * 1024;

export interface PageRequest {
  url: string;
  method: string;
  headers: Record<string, string>;
  postData?: string;
}

/** What the browser loads. With `answer`, it is we who serve that origin. */
export interface Site {
  url: string;
  answer?(request: PageRequest): Promise<Response>;
}

export function siteOf(url: string, { root, tlsCertificate }: CanvasView): Site {
  if (root) return folderSite(url, root);
  return tlsCertificate ? pinnedSite(url, tlsCertificate) : { url };
}

/** As a file: page it could load any file of the user's. As a web origin of its own it gets only what we serve. */
function folderSite(url: string, root: string): Site {
  const origin = `https://${Bun.hash(root).toString(36)}.canvas.invalid`;
  return {
    url: origin + url.slice(pathToFileURL(root).href.length),
    async answer(request) {
      const path = decodeURIComponent(new URL(request.url).pathname).replace(/\/$/, "/index.html");
      const real = await realpath(join(root, path)).catch(() => "");
      const file = real.startsWith(`${root}/`) ? await stat(real) : undefined;
      if (!file?.isFile()) return new Response("Not found", { status: 404 });
      if (file.size > MAX_FILE_BYTES) return new Response("Larger than 64 MiB", { status: 413 });
      const content = Bun.file(real);
      return new Response(content, { headers: { "content-type": content.type, "cache-control": "no-store" } });
    },
  };
}

/** Chromium cannot pin one certificate for one origin. No proxy is used, as none was to fetch the certificate. */
function pinnedSite(url: string, certificate: string): Site {
  const pinned = Bun.SHA256.hash(Buffer.from(certificate.replace(/-----.*?-----/g, ""), "base64"), "hex");
  const tls = {
    ca: certificate,
    rejectUnauthorized: true,
    allowPartialTrustChain: true,
    checkServerIdentity: (_host: string, peer: { raw: Buffer }) =>
      Bun.SHA256.hash(peer.raw, "hex") === pinned ? undefined : new Error("not the pinned certificate"),
  };
  return {
    url,
    answer: ({ url, method, headers, postData: body }) =>
      fetch(url, {
        method,
        headers,
        body,
        tls,
        proxy: false,
        redirect: "manual",
        signal: AbortSignal.timeout(FETCH_TIMEOUT_MS),
      }),
  };
}
