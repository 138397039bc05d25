import { AppKit } from "../../../ffi/frameworks/appkit.ts";
import { Foundation } from "../../../ffi/frameworks/foundation.ts";
import { actionTarget, nsDictionary, nsString, pooled, textOf, withPool } from "../../../ffi/objc/objects.ts";
import { type CGRect, type Id, NIL } from "../../../ffi/objc/types.ts";
import type { Dialog } from "../../desktop.ts";
import { installEditMenu } from "./edit-menu.ts";
import type { Emit } from "./events.ts";
import { addView, closeHandler, discardPanel, label, lazily, newPanel } from "./views.ts";

const { NSButton, NSControl, NSFont, NSScrollView, NSTextField, NSTextView, NSView, NSWindow } = AppKit;

const MARGIN = 20;
const GAP = 8;
const MIN_WIDTH = 680;
const HEADING_HEIGHT = 24;
const COUNTDOWN_WIDTH = 130;
const BUTTON = { minWidth: 96, padding: 16, height: 32 };
const TEXT = { size: 12, columns: 70, rowHeight: 18, minRows: 7, maxRows: 22, hangingIndent: 94 };
const UNLIMITED = 1e7;
const LINE_HEIGHT = 24;

export interface PromptWindow extends Dialog {
  /** A line below the text. */
  hint?: string;
  /** That line is a field, and Return chooses the first button. */
  takesText?: boolean;
}

/** A panel and not an NSAlert, whose modal loop would shut out the menu and the canvas. */
export function promptJobs(emit: Emit) {
  const open = new Map<string, { panel: Id; buttons: Id[]; escapeButton: Id; countdown: Id; line: Id }>();
  const answer = (sender: Id): void => {
    for (const [dialog, { panel, buttons, escapeButton, line }] of open) {
      const pressed = sender === line ? 0 : buttons.indexOf(sender);
      const button = sender === panel || sender === escapeButton ? buttons.length - 1 : pressed;
      if (button >= 0)
        emit("answered", { dialog, button, typed: withPool(() => textOf(NSControl["-stringValue"](line))) });
    }
  };
  const clicks = lazily(() => actionTarget(answer));
  const delegate = lazily(() => closeHandler(answer));
  const focusDialog = (id: string): void => {
    const dialog = open.get(id);
    if (dialog) NSWindow["-makeKeyAndOrderFront:"](dialog.panel, NIL);
  };
  /** Until it is armed, a click goes to the window behind, for which it was meant. */
  const setArmed = (id: string, armed: boolean): void => {
    const dialog = open.get(id);
    if (!dialog) return;
    NSWindow["-setIgnoresMouseEvents:"](dialog.panel, !armed);
    for (const button of [...dialog.buttons, dialog.escapeButton]) NSControl["-setEnabled:"](button, armed);
  };

  return {
    openDialog(id: string, dialog: PromptWindow): void {
      const { title, heading, body, buttons: labels, hint = "", takesText } = dialog;
      const buttons = labels.map((text) => newButton(text, clicks()));
      const widths = buttons.map((button) =>
        Math.max(BUTTON.minWidth, NSView["-frame"](button).width + BUTTON.padding),
      );
      const rowWidth = widths.reduce((sum, width) => sum + width + GAP, -GAP);
      const width = Math.max(MIN_WIDTH, rowWidth);
      const below = { x: MARGIN, y: MARGIN + BUTTON.height + GAP, width, height: LINE_HEIGHT };
      const text = { ...below, y: below.y + below.height + GAP, height: textHeight(body) };
      const top = { ...text, y: text.y + text.height + GAP, height: HEADING_HEIGHT };
      const content = { x: 0, y: 0, width: width + 2 * MARGIN, height: top.y + top.height + MARGIN };

      // A click gives it the keys without activating us: macOS 14 may refuse that, and we would keep them once it has closed.
      const { Titled, Closable, NonactivatingPanel } = AppKit.NSWindowStyleMask;
      const panel = newPanel(content, Titled | Closable | NonactivatingPanel, AppKit.NSModalPanelWindowLevel);
      // A button takes one key, so Escape gets one of its own, which has no size.
      const escapeButton = newButton(labels.at(-1) ?? "", clicks());
      NSButton["-setKeyEquivalent:"](escapeButton, nsString("\x1b"));
      addView(panel, escapeButton, { x: 0, y: 0, width: 0, height: 0 });
      const countdown = label("", NSFont["+userFixedPitchFontOfSize:"](TEXT.size));
      addView(panel, countdown, { ...top, x: MARGIN + width - COUNTDOWN_WIDTH, width: COUNTDOWN_WIDTH });
      if (takesText) installEditMenu();
      const line = takesText ? newField(clicks()) : label(hint, NSFont["+systemFontOfSize:"](TEXT.size));
      addView(panel, line, below);
      open.set(id, { panel, buttons, escapeButton, countdown, line });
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
      const byDefault = buttons.at(takesText ? 0 : -1) ?? NIL;
      NSButton["-setKeyEquivalent:"](byDefault, nsString("\r"));
      NSWindow["-setInitialFirstResponder:"](panel, takesText ? line : byDefault);
      setArmed(id, false);

      NSWindow["-center"](panel);
      NSWindow["-orderFrontRegardless"](panel);
      if (!dialog.unexpected) focusDialog(id);
    },

    armDialog: (id: string): void => setArmed(id, true),
    focusDialog,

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

function newField({ target, action }: { target: Id; action: string }): Id {
  const field = pooled(NSTextField["+new"]());
  NSControl["-setTarget:"](field, target);
  NSControl["-setAction:"](field, action);
  return field;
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
