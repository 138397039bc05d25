import { Failure } from "../../../base/failure.ts";
import { Foundation } from "../../../ffi/frameworks/foundation.ts";
import { Security } from "../../../ffi/frameworks/security.ts";
import { WebKit } from "../../../ffi/frameworks/webkit.ts";
import { bytesOf, itemsOf, nsString, pooled, release, textOf } from "../../../ffi/objc/objects.ts";
import { type CGRect, type Id, NIL } from "../../../ffi/objc/types.ts";
import type { CanvasView } from "../../desktop.ts";

const { NSURL, NSURLProtectionSpace } = Foundation;
const { WKWebView, WKWebViewConfiguration } = WebKit;

export type Page = CanvasView & { url: string };

/** A view with a store of its own, so that no page inherits another's folder, trusted connection or cached capability. */
export function loadInNewView({ url, root }: Page, frame: CGRect, delegates: { navigation: Id; ui: Id }): Id {
  const address = NSURL["+URLWithString:"](nsString(escaped(url)));
  // WebKit raises an exception for a folder with any other kind of URL.
  if (address === NIL || url.startsWith("file:") !== (root !== undefined))
    throw new Failure("page_failed", "The page did not load (its address is not valid).");
  const configuration = pooled(WKWebViewConfiguration["+new"]());
  WKWebViewConfiguration["-setWebsiteDataStore:"](
    configuration,
    WebKit.WKWebsiteDataStore["+nonPersistentDataStore"](),
  );
  const view = WKWebView["-initWithFrame:configuration:"](WKWebView["+alloc"](), frame, configuration);
  WKWebView["-setNavigationDelegate:"](view, delegates.navigation);
  WKWebView["-setUIDelegate:"](view, delegates.ui);
  if (root === undefined) WKWebView["-loadRequest:"](view, Foundation.NSURLRequest["+requestWithURL:"](address));
  else {
    const folder = NSURL["+fileURLWithPath:isDirectory:"](nsString(root), true);
    WKWebView["-loadFileURL:allowingReadAccessToURL:"](view, address, folder);
  }
  return view;
}

export function discardView(view: Id): void {
  WKWebView["-setNavigationDelegate:"](view, NIL);
  WKWebView["-stopLoading"](view);
  release(view);
}

/** Before macOS 14, NSURL refuses these characters, which a browser's URL may hold. */
function escaped(url: string): string {
  const pathStart = url.indexOf("/", url.indexOf("//") + 2);
  return url.replace(/[[\]{}|^`\\]|%(?![\da-f]{2})/gi, (found, at) =>
    at < pathStart ? found : encodeURIComponent(found),
  );
}

/** The page's own origin must show the pinned certificate and no other. Any other origin is left to the system. */
export function answerChallenge(challenge: Id, page: Page | undefined): [disposition: number, credential: Id] {
  const { UseCredential, PerformDefaultHandling, CancelAuthenticationChallenge } =
    Foundation.NSURLSessionAuthChallengeDisposition;
  if (!page) return [CancelAuthenticationChallenge, NIL];
  const space = Foundation.NSURLAuthenticationChallenge["-protectionSpace"](challenge);
  const trust = NSURLProtectionSpace["-serverTrust"](space);
  const { hostname, port } = new URL(page.url);
  const bare = (host: string): string => host.toLowerCase().replace(/^\[|\]$/g, "");
  const isOwn =
    bare(textOf(NSURLProtectionSpace["-host"](space))) === bare(hostname) &&
    NSURLProtectionSpace["-port"](space) === Number(port || 443);
  if (!page.tlsCertificate || trust === NIL || !isOwn) return [PerformDefaultHandling, NIL];

  const [leaf] = itemsOf(pooled(Security.SecTrustCopyCertificateChain(trust)));
  const pinned = Buffer.from(page.tlsCertificate.replace(/-----.*?-----/g, ""), "base64");
  return leaf && pinned.equals(bytesOf(pooled(Security.SecCertificateCopyData(leaf))))
    ? [UseCredential, Foundation.NSURLCredential["+credentialForTrust:"](trust)]
    : [CancelAuthenticationChallenge, NIL];
}
