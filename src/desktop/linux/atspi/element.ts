// One AT-SPI object, read and operated. The numbers are those of AtspiRole, AtspiStateType and AtspiRelationType.
import { Variant } from "dbus-native";
import * as z from "zod/mini";
import { codeOf } from "../../../base/failure.ts";
import type { ElementRole, Rect, UiElement } from "../../desktop.ts";
import { MAX_ELEMENT_TEXT } from "../../elements.ts";
import { Caller, type Remote, stale, unsupported } from "./bus.ts";

const ATSPI = "org.a11y.atspi";
const PASSWORD_TEXT = 40;
const ROLES: [ElementRole, number[]][] = [
  ["button", [11, 43, 62, 129]],
  ["textField", [PASSWORD_TEXT, 52, 61, 79]],
  ["link", [88]],
  ["image", [26, 27]],
  ["group", [20, 39, 49, 63, 85, 99]],
  ["slider", [51]],
  ["checkbox", [7]],
  ["menu", [33, 34, 41]],
  ["staticText", [29, 73, 83, 116]],
  ["radioButton", [37, 44]],
  ["menuItem", [8, 35, 45]],
  ["window", [23, 69]],
  ["dialog", [2, 16, 19]],
];
const STATE = {
  checked: 4,
  defunct: 6,
  editable: 7,
  focused: 12,
  selectable: 22,
  selected: 23,
  sensitive: 24,
  showing: 25,
};
const LABELLED_BY = 2;
const SCREEN_COORDINATES = 0;
/** GTK's position for what is scrolled out of view. */
const OFF_SCREEN = -(2 ** 31);
export const NOWHERE: Rect = { x: 0, y: 0, width: 0, height: 0 };

const Reference = z.tuple([z.string(), z.string()]);
const Relations = z.array(z.tuple([z.number(), z.array(Reference)]));
const Extents = z.tuple([z.number(), z.number(), z.number(), z.number()]);

export type Description = Omit<UiElement, "handle">;
type States = (state: keyof typeof STATE) => boolean;

/** For `catch`: an object may lack any detail. */
function unlessMissing(error: unknown): undefined {
  if (codeOf(error) !== "element_unsupported") throw error;
}

/** For `catch`: an object may go while its neighbours are read. */
export function unlessGone(error: unknown): undefined {
  if (codeOf(error) !== "element_stale") unlessMissing(error);
}

export class Accessible {
  private readonly caller: Caller;

  constructor(
    readonly remote: Remote,
    private readonly signal: AbortSignal,
  ) {
    this.caller = new Caller(remote, signal);
  }

  async childCount(): Promise<number> {
    return (await this.caller.get(`${ATSPI}.Accessible.ChildCount`, z.number()).catch(unlessMissing)) ?? 0;
  }

  async child(index: number): Promise<Accessible> {
    return this.at(await this.caller.call(`${ATSPI}.Accessible.GetChildAtIndex`, Reference, "i", index));
  }

  /** Only where they are few: a table may have millions. */
  async allChildren(): Promise<Accessible[]> {
    const children = await this.caller.call(`${ATSPI}.Accessible.GetChildren`, z.array(Reference));
    return children.map((child) => this.at(child));
  }

  async states(): Promise<States> {
    const words = await this.caller.call(`${ATSPI}.Accessible.GetState`, z.array(z.number())).catch(unlessMissing);
    const is: States = (state) => (((words?.[0] ?? 0) >>> STATE[state]) & 1) === 1;
    if (!words || is("defunct")) throw stale();
    return is;
  }

  async describe(known?: States): Promise<Description> {
    const is = known ?? (await this.states());
    const [number, nativeRole, label, bounds, has] = await Promise.all([
      this.caller.call(`${ATSPI}.Accessible.GetRole`, z.number()),
      this.caller.call(`${ATSPI}.Accessible.GetRoleName`, z.string()).catch(unlessMissing),
      this.label().catch(unlessMissing),
      this.bounds().catch(unlessMissing),
      this.interfaces(),
    ]);
    const role = ROLES.find(([, numbers]) => numbers.includes(number))?.[0] ?? "other";
    const secure = number === PASSWORD_TEXT;
    const value = secure ? undefined : await this.value(has).catch(unlessMissing);
    const selected = is("checked") || is("selected");
    return {
      role,
      nativeRole: nativeRole ?? role,
      ...(label && { label }),
      ...(value !== undefined && (role === "textField" || (value && value !== label)) && { value }),
      bounds: bounds ?? NOWHERE,
      enabled: is("sensitive"),
      ...((selected || is("selectable") || role === "checkbox" || role === "radioButton") && { selected }),
      focused: is("focused"),
      secure,
    };
  }

  async setValue(value: string): Promise<void> {
    const [is, has] = await Promise.all([this.usable(), this.interfaces()]);
    if (has("Value")) return this.setNumber(value.trim() ? Number(value) : Number.NaN);
    if (!has("EditableText") || !is("editable")) throw unsupported("has no value that can be set");
    if (value.includes("\0")) throw unsupported("cannot hold a NUL character");
    if (!(await this.caller.call(`${ATSPI}.EditableText.SetTextContents`, z.boolean(), "s", value)))
      throw unsupported("refused the text");
  }

  async press(): Promise<void> {
    const [, has] = await Promise.all([this.usable(), this.interfaces()]);
    // GTK reports success for an action that does not exist.
    const offered = has("Action") && (await this.caller.get(`${ATSPI}.Action.NActions`, z.number())) > 0;
    if (!offered || !(await this.caller.call(`${ATSPI}.Action.DoAction`, z.boolean(), "i", 0)))
      throw unsupported("cannot be pressed");
  }

  async focus(): Promise<void> {
    await this.usable();
    if (!(await this.caller.call(`${ATSPI}.Component.GrabFocus`, z.boolean())))
      throw unsupported("cannot take the focus");
  }

  private async setNumber(number: number): Promise<void> {
    const end = (name: string): Promise<number> => this.caller.get(`${ATSPI}.Value.${name}`, z.number());
    const [min, max] = await Promise.all([end("MinimumValue"), end("MaximumValue")]);
    if (!(number >= min && number <= max)) throw unsupported(`takes a number from ${min} to ${max}`);
    const change = [`${ATSPI}.Value`, "CurrentValue", new Variant("d", number)];
    await this.caller.call("org.freedesktop.DBus.Properties.Set", z.unknown(), "ssv", ...change);
  }

  private async usable(): Promise<States> {
    const is = await this.states();
    if (!is("sensitive")) throw unsupported("is disabled");
    return is;
  }

  private at([destination, path]: [string, string]): Accessible {
    return new Accessible({ bus: this.remote.bus, destination, path }, this.signal);
  }

  private async interfaces(): Promise<(name: string) => boolean> {
    const names = await this.caller.call(`${ATSPI}.Accessible.GetInterfaces`, z.array(z.string()));
    return (name) => names.includes(`${ATSPI}.${name}`);
  }

  private name(): Promise<string> {
    return this.caller.get(`${ATSPI}.Accessible.Name`, z.string());
  }

  /** A field seldom has a name of its own, and goes by the text beside it. */
  private async label(): Promise<string | undefined> {
    const name = await this.name();
    if (name) return name;
    const relations = await this.caller.call(`${ATSPI}.Accessible.GetRelationSet`, Relations);
    const text = relations.find(([type]) => type === LABELLED_BY)?.[1][0];
    return text && this.at(text).name().catch(unlessGone);
  }

  private async bounds(): Promise<Rect> {
    const [x, y, width, height] = await this.caller.call(
      `${ATSPI}.Component.GetExtents`,
      Extents,
      "u",
      SCREEN_COORDINATES,
    );
    return x === OFF_SCREEN || width <= 0 || height <= 0 ? NOWHERE : { x, y, width, height };
  }

  private async value(has: (name: string) => boolean): Promise<string | undefined> {
    if (has("Value")) return String(await this.caller.get(`${ATSPI}.Value.CurrentValue`, z.number()));
    if (!has("Text")) return undefined;
    const length = await this.caller.get(`${ATSPI}.Text.CharacterCount`, z.number());
    return this.caller.call(`${ATSPI}.Text.GetText`, z.string(), "ii", 0, Math.min(length, MAX_ELEMENT_TEXT));
  }
}
