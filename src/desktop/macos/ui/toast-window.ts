import { AppKit } from "../../../ffi/frameworks/appkit.ts";
import type { Id } from "../../../ffi/objc/types.ts";
import type { Notice } from "../../desktop.ts";
import { addView, discardPanel, label, newPanel, primaryScreen } from "./views.ts";

const { NSFont, NSWindow } = AppKit;

const SIZE = { width: 360, height: 100 };
const MARGIN = 12;
const TITLE_HEIGHT = 20;

/** One toast at a time, in the top right corner. It takes neither the focus nor a click. */
export function toastJobs() {
  let panel: Id | undefined;
  const hideToast = (): void => {
    if (panel) discardPanel(panel);
    panel = undefined;
  };
  return {
    hideToast,
    showToast({ title, body }: Notice): void {
      hideToast();
      const { x, y, width, height } = AppKit.NSScreen["-visibleFrame"](primaryScreen());
      const corner = { x: x + width - SIZE.width - MARGIN, y: y + height - SIZE.height - MARGIN };
      const { Borderless, NonactivatingPanel } = AppKit.NSWindowStyleMask;
      panel = newPanel({ ...corner, ...SIZE }, Borderless | NonactivatingPanel, AppKit.NSStatusWindowLevel);
      NSWindow["-setIgnoresMouseEvents:"](panel, true);
      const below = { x: MARGIN, y: MARGIN, width: SIZE.width - 2 * MARGIN };
      const bodyHeight = SIZE.height - 2 * MARGIN - TITLE_HEIGHT;
      const above = { ...below, y: MARGIN + bodyHeight, height: TITLE_HEIGHT };
      addView(panel, label(title, NSFont["+boldSystemFontOfSize:"](13)), above);
      addView(panel, label(body, NSFont["+systemFontOfSize:"](13)), { ...below, height: bodyHeight });
      NSWindow["-orderFrontRegardless"](panel);
    },
  };
}
