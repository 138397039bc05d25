import { Failure } from "../../../base/failure.ts";
import { AppKit } from "../../../ffi/frameworks/appkit.ts";
import { Foundation } from "../../../ffi/frameworks/foundation.ts";
import { itemsOf, nsString, pooled, release, withPool } from "../../../ffi/objc/objects.ts";
import { type CGRect, type Id, NIL } from "../../../ffi/objc/types.ts";

const { NSControl, NSPanel, NSTextField, NSView, NSWindow } = AppKit;

/** Makes it at its first use. A target or a delegate is never freed, so one serves all windows of a kind. */
export function lazily<T>(make: () => T): () => T {
  let made: T | undefined;
  return () => (made ??= make());
}

/** The caller owns it, until `discardPanel`. It stays up while another app is active, also over a full screen. */
export function newPanel(content: CGRect, style: number, level: number): Id {
  const init = NSWindow["-initWithContentRect:styleMask:backing:defer:"];
  const panel = init(NSPanel["+alloc"](), content, style, AppKit.NSBackingStoreType.Buffered, false);
  const { CanJoinAllSpaces, FullScreenAuxiliary } = AppKit.NSWindowCollectionBehavior;
  NSWindow["-setReleasedWhenClosed:"](panel, false);
  NSWindow["-setHidesOnDeactivate:"](panel, false);
  // A hidden app shows no other window, and without a Dock icon the user cannot unhide it.
  NSWindow["-setCanHide:"](panel, false);
  NSWindow["-setLevel:"](panel, level);
  NSWindow["-setCollectionBehavior:"](panel, CanJoinAllSpaces | FullScreenAuxiliary);
  return panel;
}

export function discardPanel(panel: Id): void {
  NSWindow["-setDelegate:"](panel, NIL);
  NSWindow["-orderOut:"](panel, NIL);
  // The user may be holding one of its buttons. This keeps it alive until AppKit has stopped tracking the mouse.
  Foundation.NSObject["-performSelector:withObject:afterDelay:"](panel, "close", NIL, 0);
  release(panel);
}

/** A window delegate that leaves the closing to us. */
export function closeHandler(closing: (panel: Id) => void): Id {
  return AppKit.NSWindowDelegate.implement({
    "-windowShouldClose:"(panel) {
      withPool(() => closing(panel));
      return false;
    },
  });
}

export function addView(panel: Id, view: Id, frame: CGRect): void {
  NSView["-setFrame:"](view, frame);
  NSView["-addSubview:"](NSWindow["-contentView"](panel), view);
}

export function label(text: string, font: Id): Id {
  const field = pooled(NSTextField["+new"]());
  NSTextField["-setBezeled:"](field, false);
  NSTextField["-setDrawsBackground:"](field, false);
  NSTextField["-setEditable:"](field, false);
  NSTextField["-setSelectable:"](field, false);
  NSControl["-setFont:"](field, font);
  NSControl["-setStringValue:"](field, nsString(text));
  return field;
}

/** The screen with the menu bar. AppKit counts from its bottom left corner. */
export function primaryScreen(): Id {
  const [screen] = itemsOf(AppKit.NSScreen["+screens"]());
  if (screen === undefined) throw new Failure("no_display", "There is no display to show a window on.");
  return screen;
}
