import { AppKit } from "../../../ffi/frameworks/appkit.ts";
import { nsString, pooled } from "../../../ffi/objc/objects.ts";

const { NSApplication, NSMenu, NSMenuItem } = AppKit;

/** Each key goes with Command, and a capital with Shift too. */
const ITEMS = [
  ["Undo", "undo:", "z"],
  ["Redo", "redo:", "Z"],
  ["Cut", "cut:", "x"],
  ["Copy", "copy:", "c"],
  ["Paste", "paste:", "v"],
  ["Select All", "selectAll:", "a"],
] as const;

/** An app without a Dock icon never shows its main menu, but only through it do these keys reach a field or a page. */
export function installEditMenu(): void {
  const [main, edit] = [pooled(NSMenu["+new"]()), pooled(NSMenu["+new"]())];
  for (const [title, action, key] of ITEMS)
    NSMenu["-addItemWithTitle:action:keyEquivalent:"](edit, nsString(title), action, nsString(key));
  const holder = pooled(NSMenuItem["+new"]());
  NSMenuItem["-setTitle:"](holder, nsString("Edit"));
  NSMenuItem["-setSubmenu:"](holder, edit);
  NSMenu["-addItem:"](main, holder);
  NSApplication["-setMainMenu:"](NSApplication["+sharedApplication"](), main);
}
