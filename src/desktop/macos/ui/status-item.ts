import { AppKit } from "../../../ffi/frameworks/appkit.ts";
import { actionTarget, nsString, pooled, release, retain, textOf, withPool } from "../../../ffi/objc/objects.ts";
import { type Id, NIL } from "../../../ffi/objc/types.ts";
import type { Menu, MenuItem } from "../../desktop.ts";
import type { Emit } from "./events.ts";
import { lazily } from "./views.ts";

const { NSMenu, NSMenuItem, NSStatusBar, NSStatusItem } = AppKit;

const SYMBOLS: Record<Menu["icon"], string> = {
  ready: "pawprint.fill",
  waiting: "pawprint",
  attention: "exclamationmark.triangle",
  paused: "pause.circle",
};

export function menuJobs(emit: Emit) {
  let shown: { item: Id; menu: Id } | undefined;
  const choices = lazily(() =>
    actionTarget((item) => emit("menu", { action: withPool(() => textOf(NSMenuItem["-representedObject"](item))) })),
  );
  const delegate = lazily(() => AppKit.NSMenuDelegate.implement({ "-menuWillOpen:": () => emit("menu", {}) }));

  function fill(menu: Id, items: MenuItem[]): Id {
    NSMenu["-setAutoenablesItems:"](menu, false);
    NSMenu["-removeAllItems"](menu);
    for (const item of items) NSMenu["-addItem:"](menu, rowOf(item));
    return menu;
  }

  function rowOf(item: MenuItem): Id {
    if (item === "separator") return NSMenuItem["+separatorItem"]();
    const row = pooled(NSMenuItem["+new"]());
    NSMenuItem["-setTitle:"](row, nsString(item.title));
    NSMenuItem["-setState:"](row, item.checked ? 1 : 0);
    NSMenuItem["-setEnabled:"](row, Boolean(item.action ?? item.items));
    if (item.items) NSMenuItem["-setSubmenu:"](row, fill(pooled(NSMenu["+new"]()), item.items));
    if (item.action) {
      NSMenuItem["-setRepresentedObject:"](row, nsString(item.action));
      NSMenuItem["-setTarget:"](row, choices().target);
      NSMenuItem["-setAction:"](row, choices().action);
    }
    return row;
  }

  function newStatusItem(): { item: Id; menu: Id } {
    const bar = NSStatusBar["+systemStatusBar"]();
    // The bar does not keep it.
    const item = retain(NSStatusBar["-statusItemWithLength:"](bar, AppKit.NSSquareStatusItemLength));
    const menu = NSMenu["+new"]();
    NSMenu["-setDelegate:"](menu, delegate());
    NSStatusItem["-setMenu:"](item, menu);
    return { item, menu };
  }

  return {
    showMenu({ icon, summary, items }: Menu): void {
      shown ??= newStatusItem();
      const button = NSStatusItem["-button"](shown.item);
      const symbol = AppKit.NSImage["+imageWithSystemSymbolName:accessibilityDescription:"];
      AppKit.NSButton["-setImage:"](button, symbol(nsString(SYMBOLS[icon]), nsString(summary)));
      AppKit.NSView["-setToolTip:"](button, nsString(summary));
      fill(shown.menu, items);
    },

    removeMenu(): void {
      if (!shown) return;
      // An open menu would keep AppKit's loop from ending.
      NSMenu["-cancelTracking"](shown.menu);
      NSMenu["-setDelegate:"](shown.menu, NIL);
      NSStatusBar["-removeStatusItem:"](NSStatusBar["+systemStatusBar"](), shown.item);
      release(shown.item);
      release(shown.menu);
      shown = undefined;
    },
  };
}
