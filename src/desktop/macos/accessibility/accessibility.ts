// Other apps' windows, as Accessibility shows them. Call these inside a pool, and never on our own process, where AppKit
// would answer on the calling thread.

import { ApplicationServices as AX } from "../../../ffi/frameworks/application-services.ts";
import { Foundation } from "../../../ffi/frameworks/foundation.ts";
import { isKindOf, itemsOf, nsString, pooled } from "../../../ffi/objc/objects.ts";
import { type Id, NIL } from "../../../ffi/objc/types.ts";
import type { AppWindow, Rect } from "../../desktop.ts";
import { boundsOf, text } from "./element-attributes.ts";

const { NSArray, NSNumber } = Foundation;
const SUCCESS = 0;
/** Each message holds our thread until the app answers, and a hung app never does. */
const ANSWER_TIMEOUT_SECONDS = 0.25;

export interface WindowElement {
  element: Id;
  title: string;
  bounds: Rect;
}

function application(pid: number): Id {
  AX.AXUIElementSetMessagingTimeout(pooled(AX.AXUIElementCreateSystemWide()), ANSWER_TIMEOUT_SECONDS);
  return pooled(AX.AXUIElementCreateApplication(pid));
}

function attribute(element: Id, name: string): Id {
  const value = new BigUint64Array(1);
  return AX.AXUIElementCopyAttributeValue(element, nsString(name), value) === SUCCESS ? pooled(value[0] ?? NIL) : NIL;
}

function setFlag(element: Id, name: string, value: boolean): boolean {
  return AX.AXUIElementSetAttributeValue(element, nsString(name), NSNumber["+numberWithBool:"](value)) === SUCCESS;
}

/** None without the permission, and none of those on other Spaces. */
export function windowElements(pid: number): WindowElement[] {
  const windows = attribute(application(pid), "AXWindows");
  return (isKindOf(windows, NSArray) ? itemsOf(windows) : []).map((element) => {
    const bounds = boundsOf(attribute(element, "AXPosition"), attribute(element, "AXSize"));
    return { element, bounds, title: text(attribute(element, "AXTitle")) ?? "" };
  });
}

/** No public call gives an element's window id, so it is known by its place, then its title, or not at all. */
export function elementOf({ bounds, title }: AppWindow, elements: WindowElement[]): Id | undefined {
  const sides = ["x", "y", "width", "height"] as const;
  const placed = elements.filter((other) => sides.every((side) => Math.abs(other.bounds[side] - bounds[side]) <= 1));
  // A browser adds its own name to the title.
  const guesses = [
    placed,
    placed.filter((other) => other.title === title),
    placed.filter((other) => other.title.startsWith(title)),
  ];
  return guesses.find((matches) => matches.length === 1)?.[0]?.element;
}

function isSet(element: Id, name: string): boolean {
  const value = attribute(element, name);
  return isKindOf(value, NSNumber) && NSNumber["-boolValue"](value);
}

export function isMinimized(window: Id): boolean {
  return isSet(window, "AXMinimized");
}

export function raiseElement(window: Id): boolean {
  if (isMinimized(window)) setFlag(window, "AXMinimized", false);
  setFlag(window, "AXMain", true);
  return AX.AXUIElementPerformAction(window, nsString("AXRaise")) === SUCCESS;
}

/** Electron builds a page's elements only once it is asked to. False for any other app, and for one that was asked before. */
export function askForElements(pid: number): boolean {
  const app = application(pid);
  return !isSet(app, "AXManualAccessibility") && setFlag(app, "AXManualAccessibility", true);
}

export function makeFrontmost(pid: number): boolean {
  return setFlag(application(pid), "AXFrontmost", true);
}
