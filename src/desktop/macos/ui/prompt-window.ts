import { AppKit } from "../../../ffi/frameworks/appkit.ts";
import { Foundation } from "../../../ffi/frameworks/foundation.ts";
import { actionTarget, nsDictionary, nsString, pooled } from "../../../ffi/objc/objects.ts";
import { type CGRect, type Id, NIL } from "../../../ffi/objc/types.ts";
import type { Dialog } from "../../desktop.ts";
import type { Emit } from "./events.ts";
import { addView, closeHandler, discardPanel, label, lazily, newPanel } from "./views.ts";

const { NSButton, NSControl, NSFont, NSScrollView, NSTextView, NSView, NSWindow } = AppKit;

const MARGIN = 20;
const GAP = 8;
const MIN_WIDTH = 680;
const HEADING_HEIGHT = 24;
const COUNTDOWN_WIDTH = 130;
const BUTTON = { minWidth: 96, padding: 16, height: 32 };
const TEXT = { size: 12, columns: 70, rowHeight: 18, minRows: 7, maxRows: 22, hangingIndent: 94 };
const UNLIMITED = 1e7;

/** A panel and not an NSAlert, whose modal loop would shut out the menu and the canvas. */
export function promptJobs(emit: Emit) {
  const open = new Map<string, { panel: Id; buttons: Id[]; escapeButton: Id; countdown: Id }>();
  const answer = (sender: Id): void => {
    for (const [dialog, { panel, buttons, escapeButton }] of open) {
      const button = sender === panel || sender === escapeButton ? buttons.length - 1 : buttons.indexOf(sender);
      if (button >= 0) emit("answered", { dialog, button });
    }
  };
  const clicks = lazily(() => actionTarget(answer));
  const delegate = lazily(() => closeHandler(answer));

  return {
    openDialog(id: string, { title, heading, body, buttons: labels }: Dialog): void {
      const buttons = labels.map((text) => newButton(text, clicks()));
      const widths = buttons.map((button) =>
        Math.max(BUTTON.minWidth, NSView["-frame"](button).width + BUTTON.padding),
      );
      const rowWidth = widths.reduce((sum, width) => sum + width + GAP, -GAP);
      const width = Math.max(MIN_WIDTH, rowWidth);
      const text = { x: MARGIN, y: 2 * MARGIN + BUTTON.height, width, height: textHeight(body) };
      const top = { ...text, y: text.y + text.height + GAP, height: HEADING_HEIGHT };
      const content = { x: 0, y: 0, width: width + 2 * MARGIN, height: top.y + top.height + MARGIN };

      // It takes the keys without activating us: macOS 14 may refuse that, and we would keep them once it has closed.
      const { Titled, Closable, NonactivatingPanel } = AppKit.NSWindowStyleMask;
      const panel = newPanel(content, Titled | Closable | NonactivatingPanel, AppKit.NSModalPanelWindowLevel);
      // A button takes one key, so Escape gets one of its own, which has no size.
      const escapeButton = newButton(labels.at(-1) ?? "", clicks());
      NSButton["-setKeyEquivalent:"](escapeButton, nsString("\x1b"));
      addView(panel, escapeButton, { x: 0, y: 0, width: 0, height: 0 });
      const countdown = label("", NSFont["+userFixedPitchFontOfSize:"](TEXT.size));
      addView(panel, countdown, { ...top, x: MARGIN + width - COUNTDOWN_WIDTH, width: COUNTDOWN_WIDTH });
      open.set(id, { panel, buttons, escapeButton, countdown });
      NSWindow["-setTitle:"](panel, nsString(title));
      NSWindow["-setDelegate:"](panel, delegate());
      addView(panel, label(heading, NSFont["+boldSystemFontOfSize:"](15)), { ...top, width: width - COUNTDOWN_WIDTH });
      addText(panel, body, text);
      let x = MARGIN + width - rowWidth;
      for (const [index, button] of buttons.entries()) {
        const frame = { x, y: MARGIN, width: widths[index] ?? 0, height: BUTTON.height };
        addView(panel, button, frame);
        x += frame.width + GAP;
      }
      const byDefault = buttons.at(-1) ?? NIL;
      NSButton["-setKeyEquivalent:"](byDefault, nsString("\r"));
      // With keyboard navigation on, a space that was meant for another window presses the focused button.
      NSWindow["-setInitialFirstResponder:"](panel, byDefault);

      NSWindow["-center"](panel);
      NSWindow["-orderFrontRegardless"](panel);
      NSWindow["-makeKeyAndOrderFront:"](panel, NIL);
    },

    showCountdown(id: string, text: string): void {
      const dialog = open.get(id);
      if (dialog) NSControl["-setStringValue:"](dialog.countdown, nsString(text));
    },

    closeDialog(id: string): void {
      const dialog = open.get(id);
      open.delete(id);
      if (dialog) discardPanel(dialog.panel);
    },
  };
}

function newButton(title: string, { target, action }: { target: Id; action: string }): Id {
  const button = pooled(NSButton["+new"]());
  NSButton["-setBezelStyle:"](button, AppKit.NSBezelStyle.Push);
  NSButton["-setTitle:"](button, nsString(title));
  NSControl["-setTarget:"](button, target);
  NSControl["-setAction:"](button, action);
  NSControl["-sizeToFit"](button);
  return button;
}

function textHeight(body: string): number {
  const rows = body.split("\n").reduce((sum, line) => sum + Math.ceil((line.length + 1) / TEXT.columns), 1);
  return TEXT.rowHeight * Math.min(Math.max(rows, TEXT.minRows), TEXT.maxRows);
}

function addText(panel: Id, body: string, frame: CGRect): void {
  const scroll = pooled(NSScrollView["+new"]());
  NSScrollView["-setBorderType:"](scroll, AppKit.NSBorderType.Bezel);
  NSScrollView["-setHasVerticalScroller:"](scroll, true);
  // A scroll bar that hides itself would hide that there is more to read.
  NSScrollView["-setScrollerStyle:"](scroll, AppKit.NSScrollerStyle.Legacy);
  addView(panel, scroll, frame);

  const inside = { x: 0, y: 0, ...NSScrollView["-contentSize"](scroll) };
  const view = pooled(NSTextView["-initWithFrame:"](NSTextView["+alloc"](), inside));
  NSTextView["-setEditable:"](view, false);
  // With the focus it would swallow Return and Escape.
  NSTextView["-setSelectable:"](view, false);
  NSTextView["-setTextContainerInset:"](view, { width: 6, height: 8 });
  NSTextView["-setVerticallyResizable:"](view, true);
  NSTextView["-setMaxSize:"](view, { width: inside.width, height: UNLIMITED });
  Foundation.NSMutableAttributedString["-setAttributedString:"](NSTextView["-textStorage"](view), styled(body));
  NSScrollView["-setDocumentView:"](scroll, view);
  NSTextView["-sizeToFit"](view);
}

/** Further rows hang under the line's value, past its bar, so that none can pose as a new line. */
function styled(body: string): Id {
  const { NSMutableParagraphStyle } = AppKit;
  const { NSAttributedString } = Foundation;
  const paragraph = pooled(NSMutableParagraphStyle["+new"]());
  NSMutableParagraphStyle["-setHeadIndent:"](paragraph, TEXT.hangingIndent);
  NSMutableParagraphStyle["-setParagraphSpacing:"](paragraph, 3);
  const attributes = nsDictionary([
    [AppKit.NSFontAttributeName, NSFont["+userFixedPitchFontOfSize:"](TEXT.size)],
    [AppKit.NSForegroundColorAttributeName, AppKit.NSColor["+textColor"]()],
    [AppKit.NSParagraphStyleAttributeName, paragraph],
  ]);
  const init = NSAttributedString["-initWithString:attributes:"];
  return pooled(init(NSAttributedString["+alloc"](), nsString(body), attributes));
}
