import { join } from "node:path";
import { Failure } from "../../../base/failure.ts";
import type { Canvas, CanvasView, DesktopContext } from "../../desktop.ts";
import { findTool } from "../../tool.ts";
import { Browser } from "./browser.ts";
import { type PageRequest, type Site, siteOf } from "./site.ts";

export const BROWSERS = ["chromium", "chromium-browser", "google-chrome-stable", "google-chrome"];
const TITLE = "OpenClaw Canvas";
const WINDOW_FLAGS = [`--app=data:text/html,<title>${TITLE}</title>`, "--window-size=520,680", "--class=OpenClaw"];
/** The window of a page without a title would show its URL, capability and all. */
const DEFAULT_TITLE = `addEventListener("DOMContentLoaded", () => { document.title ||= "${TITLE}"; })`;

interface Page {
  browser: Browser;
  sessionId: string;
  windowId: number;
}

export function linuxCanvas(context: DesktopContext, held: AsyncDisposableStack): Canvas | undefined {
  const program = BROWSERS.map((name) => findTool(name, context.env)).find(Boolean);
  return program ? held.adopt(new ChromiumCanvas(program, context), (canvas) => canvas.close()) : undefined;
}

/** A Chromium window in app mode. It starts with the first `show`, and again after the user has closed it. */
class ChromiumCanvas implements Canvas {
  private browser: Browser | undefined;
  private page: Page | undefined;
  private hadPage = false;

  constructor(
    private readonly program: string,
    private readonly context: DesktopContext,
  ) {}

  async show(view: CanvasView, signal: AbortSignal): Promise<void> {
    const site = view.url ? siteOf(view.url, view) : undefined;
    if (this.page) {
      try {
        return await this.present(this.page, site, view, signal);
      } catch (error) {
        signal.throwIfAborted();
        if (await this.isOpen()) throw error;
      }
    }
    if (!site && this.hadPage) throw new Failure("page_lost", "The canvas window was closed.");
    await this.close();
    try {
      this.page = await this.open(signal);
      await this.present(this.page, site, view, signal);
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  async hide(): Promise<void> {
    if (this.page && (await this.isOpen())) await setBounds(this.page, { windowState: "minimized" });
  }

  async close(): Promise<void> {
    this.page = undefined;
    await this.browser?.stop();
  }

  private async isOpen(): Promise<boolean> {
    const { browser, windowId } = this.page ?? {};
    return Boolean(await browser?.send("Browser.getWindowBounds", { windowId }).catch(() => false));
  }

  private async open(signal: AbortSignal): Promise<Page> {
    const { profile, env } = this.context;
    const browser = new Browser(this.program, WINDOW_FLAGS, join(profile.hostDir, "canvas-browser"), env);
    this.browser = browser;
    // The first page target is the window: this resolves once that exists.
    const attached = Promise.withResolvers<{ sessionId: string }>();
    browser.on("Target.attachedToTarget", attached.resolve);
    const watch = { autoAttach: true, waitForDebuggerOnStart: false, flatten: true, filter: [{ type: "page" }] };
    await browser.send("Target.setAutoAttach", watch, undefined, signal);
    const { sessionId } = await browser.within("opening its window", attached.promise, signal);
    const { windowId } = await browser.send<Page>("Browser.getWindowForTarget", {}, sessionId, signal);
    await browser.send("Browser.setDownloadBehavior", { behavior: "deny" }, undefined, signal);
    await browser.send("Page.enable", {}, sessionId, signal);
    await browser.send("Page.addScriptToEvaluateOnNewDocument", { source: DEFAULT_TITLE }, sessionId, signal);
    return { browser, sessionId, windowId };
  }

  private async present(page: Page, site: Site | undefined, { placement }: CanvasView, signal: AbortSignal) {
    if (site) {
      await load(page, site, signal);
      this.hadPage = true;
    }
    await setBounds(page, { windowState: "normal" });
    const { x: left, y: top, width, height } = placement ?? {};
    if ((left ?? top ?? width ?? height) !== undefined) await setBounds(page, { left, top, width, height });
    await page.browser.send("Page.bringToFront", {}, page.sessionId, signal);
  }
}

function setBounds({ browser, windowId }: Page, bounds: object): Promise<unknown> {
  return browser.send("Browser.setWindowBounds", { windowId, bounds });
}

async function load({ browser, sessionId }: Page, { url, answer }: Site, signal: AbortSignal): Promise<void> {
  if (answer) {
    const { origin } = new URL(url);
    browser.on<{ requestId: string; request: PageRequest }>("Fetch.requestPaused", ({ requestId, request }) => {
      const refuse = () => browser.send("Fetch.failRequest", { requestId, errorReason: "ConnectionFailed" });
      const served = request.url.startsWith(`${origin}/`)
        ? answer(request).then((response) => fulfil(browser, requestId, response))
        : refuse();
      // The page may have gone, and its request with it.
      served.catch(refuse).catch(() => {});
    });
    await browser.send("Fetch.enable", { patterns: [{ urlPattern: `${origin}/*` }] }, undefined, signal);
  } else {
    await browser.send("Fetch.disable", {}, undefined, signal);
  }
  try {
    const { errorText } = await browser.send<{ errorText?: string }>("Page.navigate", { url }, sessionId, signal);
    if (errorText) throw new Failure("page_failed", `The page did not load (${errorText}).`);
  } catch (error) {
    // This ends a load that was cancelled, and takes away an error page, which would show the URL.
    await browser.send("Page.navigate", { url: "about:blank" }, sessionId).catch(() => {});
    throw error;
  }
}

async function fulfil(browser: Browser, requestId: string, response: Response): Promise<void> {
  await browser.send("Fetch.fulfillRequest", {
    requestId,
    responseCode: response.status,
    responseHeaders: [...response.headers].map(([name, value]) => ({ name, value })),
    body: (await response.bytes()).toBase64(),
  });
}
