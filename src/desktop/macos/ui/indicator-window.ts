import { AppKit } from "../../../ffi/frameworks/appkit.ts";
import { itemsOf } from "../../../ffi/objc/objects.ts";
import type { Id } from "../../../ffi/objc/types.ts";
import { addView, discardPanel, label, newPanel } from "./views.ts";

const { NSColor, NSControl, NSFont, NSScreen, NSView, NSWindow } = AppKit;

const PADDING = 6;

/** At the top of each display, below the menu bar. */
export function indicatorJobs() {
  const panels: Id[] = [];
  return {
    showIndicator(text: string): void {
      for (const screen of itemsOf(NSScreen["+screens"]())) {
        const words = label(text, NSFont["+boldSystemFontOfSize:"](13));
        AppKit.NSTextField["-setTextColor:"](words, NSColor["+blackColor"]());
        NSControl["-sizeToFit"](words);
        const [inner, area] = [NSView["-frame"](words), NSScreen["-visibleFrame"](screen)];
        const [width, height] = [inner.width + 2 * PADDING, inner.height + 2 * PADDING];
        const frame = { x: area.x + (area.width - width) / 2, y: area.y + area.height - height, width, height };
        const { Borderless, NonactivatingPanel } = AppKit.NSWindowStyleMask;
        const panel = newPanel(frame, Borderless | NonactivatingPanel, AppKit.NSStatusWindowLevel);
        panels.push(panel);
        NSWindow["-setBackgroundColor:"](panel, NSColor["+orangeColor"]());
        NSWindow["-setIgnoresMouseEvents:"](panel, true);
        NSWindow["-setSharingType:"](panel, AppKit.NSWindowSharingType.None);
        addView(panel, words, { ...inner, x: PADDING, y: PADDING });
        NSWindow["-orderFrontRegardless"](panel);
      }
    },

    hideIndicator(): void {
      for (const panel of panels.splice(0)) discardPanel(panel);
    },
  };
}
