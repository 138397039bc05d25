// One element of another app, as Accessibility describes it. Call these inside a pool.
import { Failure } from "../../../base/failure.ts";
import { ApplicationServices as AX } from "../../../ffi/frameworks/application-services.ts";
import { CoreFoundation } from "../../../ffi/frameworks/core-foundation.ts";
import { Foundation } from "../../../ffi/frameworks/foundation.ts";
import { isKindOf, itemsOf, nsArray, nsString, pooled, textOf } from "../../../ffi/objc/objects.ts";
import { type Id, NIL } from "../../../ffi/objc/types.ts";
import type { ElementRole, Rect, UiElement } from "../../desktop.ts";

const { NSNumber, NSString } = Foundation;
const { AXError, AXValueType } = AX;
/** An attribute that is missing gives an error value in its place, and the rest still arrive. */
const KEEP_GOING = 0;
const ATTRIBUTES = [
  ...["AXRole", "AXSubrole", "AXTitle", "AXDescription", "AXPlaceholderValue", "AXTitleUIElement"],
  ...["AXPosition", "AXSize", "AXEnabled", "AXFocused", "AXSelected", "AXHidden"],
] as const;
/** By subrole or role. */
const ROLES: [ElementRole, ...string[]][] = [
  ["button", "AXButton", "AXPopUpButton", "AXMenuButton", "AXDisclosureTriangle"],
  ["textField", "AXTextField", "AXTextArea", "AXComboBox", "AXSecureTextField"],
  ["link", "AXLink"],
  ["image", "AXImage"],
  ["group", "AXGroup", "AXRadioGroup", "AXTabGroup", "AXSplitGroup", "AXScrollArea", "AXToolbar"],
  ["slider", "AXSlider", "AXIncrementor"],
  ["checkbox", "AXCheckBox"],
  ["menu", "AXMenu", "AXMenuBar"],
  ["staticText", "AXStaticText"],
  ["radioButton", "AXRadioButton"],
  ["menuItem", "AXMenuItem", "AXMenuBarItem"],
  ["window", "AXWindow"],
  ["dialog", "AXSheet", "AXDialog", "AXSystemDialog"],
];
const ROLE_OF = new Map(ROLES.flatMap(([role, ...names]) => names.map((name) => [name, role] as const)));

export function elementGone(): Failure {
  return new Failure("element_stale", "That element has gone. Read the window again.");
}

/** False if the element merely lacks or refuses what was asked. Throws if it or its app cannot be reached. */
export function succeeded(status: number): boolean {
  if (status === AXError.InvalidUIElement) throw elementGone();
  if (status === AXError.CannotComplete)
    throw new Failure("app_unresponsive", "The app did not answer in time, but may yet act. Read the window again.");
  if (status === AXError.APIDisabled) throw notTrusted();
  return status === AXError.Success;
}

export function notTrusted(): Failure {
  const remedy = "Run: openclaw-mac permissions request accessibility";
  return new Failure("accessibility_unavailable", `Accessibility is not allowed. ${remedy}`);
}

/** What `copy` hands over, or nil. */
function copied(copy: (into: BigUint64Array) => number): Id {
  const into = new BigUint64Array(1);
  return succeeded(copy(into)) ? pooled(into[0] ?? NIL) : NIL;
}

function axValueOf(element: Id): Id {
  return copied((into) => AX.AXUIElementCopyAttributeValue(element, nsString("AXValue"), into));
}

// An app may answer with an object of any type, and a message that it does not know would end our process.
const hasType = (value: Id, type: number | bigint): boolean =>
  value !== NIL && CoreFoundation.CFGetTypeID(value) === type;
const isElement = (value: Id): boolean => hasType(value, AX.AXUIElementGetTypeID());
export const text = (value: Id): string | undefined => (isKindOf(value, NSString) ? textOf(value) : undefined);
const number = (value: Id): number | undefined =>
  isKindOf(value, NSNumber) ? NSNumber["-doubleValue"](value) : undefined;

function pair(value: Id, type: number): number[] {
  const both = new Float64Array(2);
  const isRead = hasType(value, AX.AXValueGetTypeID()) && AX.AXValueGetValue(value, type, both);
  return isRead && both.every(Number.isFinite) ? [...both] : [];
}

export function boundsOf(position: Id, size: Id): Rect {
  const [x = 0, y = 0] = pair(position, AXValueType.CGPoint);
  const [width = 0, height = 0] = pair(size, AXValueType.CGSize);
  return { x, y, width, height };
}

/** Asks for no more than `limit`: a table may have a million rows. */
export function childrenOf(parent: Id, limit: number): { children: Id[]; more: boolean } {
  const [name, count] = [nsString("AXChildren"), new BigInt64Array(1)];
  const total = succeeded(AX.AXUIElementGetAttributeValueCount(parent, name, count)) ? Number(count[0]) : 0;
  const wanted = Math.min(total, limit);
  const list = wanted > 0 ? copied((into) => AX.AXUIElementCopyAttributeValues(parent, name, 0, wanted, into)) : NIL;
  return { children: itemsOf(list).filter(isElement), more: total > limit };
}

/** A field's label is usually a text of its own beside it. */
function titleBeside(title: Id): string | undefined {
  const into = new BigUint64Array(1);
  // Its own failure says nothing of the field.
  const isRead =
    isElement(title) && AX.AXUIElementCopyAttributeValue(title, nsString("AXValue"), into) === AXError.Success;
  return isRead ? text(pooled(into[0] ?? NIL)) : undefined;
}

export function describe(element: Id): { facts: Omit<UiElement, "handle">; hidden: boolean } {
  const names = nsArray(ATTRIBUTES.map(nsString));
  const values = itemsOf(copied((into) => AX.AXUIElementCopyMultipleAttributeValues(element, names, KEEP_GOING, into)));
  const get = (name: (typeof ATTRIBUTES)[number]): Id => values[ATTRIBUTES.indexOf(name)] ?? NIL;
  const [nativeRole, subrole] = [text(get("AXRole")) || "AXUnknown", text(get("AXSubrole")) ?? ""];
  const role = ROLE_OF.get(subrole) ?? ROLE_OF.get(nativeRole) ?? "other";
  const secure = [nativeRole, subrole].includes("AXSecureTextField");
  const content = secure || role === "group" ? NIL : axValueOf(element);
  const value = text(content) ?? number(content)?.toString();
  const label =
    text(get("AXTitle")) ||
    text(get("AXDescription")) ||
    (role === "staticText" ? value : titleBeside(get("AXTitleUIElement")) || text(get("AXPlaceholderValue")));
  const selected = number(role === "checkbox" || role === "radioButton" ? content : get("AXSelected"));
  const facts = {
    role,
    nativeRole,
    ...(label && { label }),
    ...(value !== undefined && { value }),
    bounds: boundsOf(get("AXPosition"), get("AXSize")),
    // What cannot be disabled has no such attribute.
    enabled: number(get("AXEnabled")) !== 0,
    ...(selected !== undefined && { selected: selected === 1 }),
    focused: number(get("AXFocused")) === 1,
    secure,
  };
  return { facts, hidden: number(get("AXHidden")) === 1 };
}
