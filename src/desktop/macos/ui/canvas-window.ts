import { Failure } from "../../../base/failure.ts";
import { AppKit } from "../../../ffi/frameworks/appkit.ts";
import { Foundation } from "../../../ffi/frameworks/foundation.ts";
import { WebKit } from "../../../ffi/frameworks/webkit.ts";
import { nsString, textOf, withPool } from "../../../ffi/objc/objects.ts";
import { type Id, NIL } from "../../../ffi/objc/types.ts";
import type { Rect } from "../../desktop.ts";
import { installEditMenu } from "./edit-menu.ts";
import type { Emit } from "./events.ts";
import { closeHandler, discardPanel, lazily, newPanel, primaryScreen } from "./views.ts";
import { answerChallenge, discardView, loadInNewView, type Page } from "./web-view.ts";

const { NSWindow } = AppKit;
const { NSError } = Foundation;

const FRAME = { x: 0, y: 0, width: 520, height: 680 };

/** A page loads out of sight, and replaces the shown one only when the service says so. */
export function canvasJobs(emit: Emit) {
  const pages = new Map<string, { view: Id; page: Page }>();
  let panel: Id | undefined;
  let shown: string | undefined;
  let hadPage = false;

  const idOf = (view: Id): string => [...pages].find(([, entry]) => entry.view === view)?.[0] ?? "";
  const delegates = lazily(() => ({
    navigation: WebKit.WKNavigationDelegate.implement({
      "-webView:didCommitNavigation:": (view, _navigation) => emit("loaded", { page: idOf(view) }),
      "-webView:didFailProvisionalNavigation:withError:"(view, _navigation, error) {
        // Its description may hold the URL, capability and all.
        const problem = withPool(() => `${textOf(NSError["-domain"](error))} ${NSError["-code"](error)}`);
        emit("loaded", { page: idOf(view), problem });
      },
      "-webView:didReceiveAuthenticationChallenge:completionHandler:": (view, challenge, complete) =>
        withPool(() => complete(...answerChallenge(challenge, pages.get(idOf(view))?.page))),
      "-webViewWebContentProcessDidTerminate:"(view) {
        emit("loaded", { page: idOf(view), problem: "its process ended" });
        if (idOf(view) === shown) withPool(closeCanvas);
      },
    }),
    ui: WebKit.WKUIDelegate.implement({
      // A page must not borrow the app's grants of the camera and the microphone.
      "-webView:requestMediaCapturePermissionForOrigin:initiatedByFrame:type:decisionHandler:": (...args) =>
        args[4](WebKit.WKPermissionDecision.Deny),
    }),
  }));
  const windowDelegate = lazily(() => closeHandler(closeCanvas));

  function dropPage(id: string): void {
    const entry = pages.get(id);
    pages.delete(id);
    if (entry) discardView(entry.view);
  }

  function closeCanvas(): void {
    if (panel) discardPanel(panel);
    if (shown) dropPage(shown);
    panel = shown = undefined;
  }

  return {
    dropPage,
    closeCanvas,

    loadPage(id: string, page: Page): void {
      pages.set(id, { view: loadInNewView(page, FRAME, delegates()), page });
    },

    /** Without an id it keeps the page. */
    showCanvas(id: string | undefined, placement: Partial<Rect> | undefined): void {
      const next = id === undefined ? undefined : pages.get(id);
      if (!next && !shown && hadPage) throw new Failure("page_lost", "The canvas window was closed.");
      if (!panel) installEditMenu();
      panel ??= newCanvasPanel(windowDelegate());
      if (next) {
        NSWindow["-setContentView:"](panel, next.view);
        if (shown) dropPage(shown);
        shown = id;
        hadPage = true;
      }
      if (placement) place(panel, placement);
      NSWindow["-orderFrontRegardless"](panel);
    },

    hideCanvas(): void {
      if (panel) NSWindow["-orderOut:"](panel, NIL);
    },
  };
}

/** It floats below the prompt, which a page must not cover. */
function newCanvasPanel(delegate: Id): Id {
  const { Titled, Closable, Resizable, NonactivatingPanel } = AppKit.NSWindowStyleMask;
  const panel = newPanel(FRAME, Titled | Closable | Resizable | NonactivatingPanel, AppKit.NSFloatingWindowLevel);
  AppKit.NSPanel["-setBecomesKeyOnlyIfNeeded:"](panel, true);
  NSWindow["-setTitle:"](panel, nsString("OpenClaw Canvas"));
  NSWindow["-setDelegate:"](panel, delegate);
  NSWindow["-center"](panel);
  return panel;
}

function place(panel: Id, placement: Partial<Rect>): void {
  const screenHeight = AppKit.NSScreen["-frame"](primaryScreen()).height;
  const now = NSWindow["-frame"](panel);
  const { x = now.x, y = screenHeight - now.y - now.height, width = now.width, height = now.height } = placement;
  NSWindow["-setFrame:display:"](panel, { x, y: screenHeight - y - height, width, height }, true);
}
