// Finds a window's tree on the accessibility bus, and keeps the handles.
import * as z from "zod/mini";
import { Failure } from "../../../base/failure.ts";
import type { AppWindow, ElementHandle, Elements, Rect, UiElement } from "../../desktop.ts";
import { AccessibilityBus, Caller, type Remote, stale } from "./bus.ts";
import { Accessible, type Description, NOWHERE, unlessGone } from "./element.ts";

const REGISTRY = { destination: "org.a11y.atspi.Registry", path: "/org/a11y/atspi/accessible/root" };
const DAEMON = { destination: "org.freedesktop.DBus", path: "/org/freedesktop/DBus" };
/** Few enough that no call spends its deadline waiting behind the others. */
const CHILDREN_AT_ONCE = 16;
/** A toolkit may count the window's frame or its shadow. */
const FRAME_POINTS = 64;

interface Held {
  remote: Remote;
  /** False in an app that misplaces its own window, whose bounds would send a click astray. */
  placed: boolean;
}

export class AtspiTree implements Elements {
  private readonly bus: AccessibilityBus;
  private readonly held = new Map<ElementHandle, Held>();
  private lastHandle = 0;

  constructor(sessionAddress: string) {
    this.bus = new AccessibilityBus(sessionAddress);
  }

  async root(window: AppWindow, signal: AbortSignal): Promise<UiElement> {
    const frames = await this.windowsOf(window.pid, signal);
    const placed = frames.filter(({ description }) => isAt(description.bounds, window.bounds));
    const titled = (among: typeof frames) =>
      among.filter(({ description }) => (description.label ?? "") === window.title);
    const match = [titled(placed), titled(frames), placed].find((matches) => matches.length === 1)?.[0];
    if (match) return this.hold({ remote: match.remote, placed: placed.includes(match) }, match.description);
    throw new Failure(
      "accessibility_unavailable",
      frames.length > 0
        ? "That window cannot be told from its app's others. List the windows again, or move it."
        : "That window has closed, or its app offers no accessibility tree. Start the app without NO_AT_BRIDGE " +
            "(Chromium and Electron: with --force-renderer-accessibility; Qt: with QT_LINUX_ACCESSIBILITY_ALWAYS_ON=1), " +
            "or use a screenshot and coordinates.",
    );
  }

  async children(handle: ElementHandle, limit: number, signal: AbortSignal) {
    const { remote, placed } = this.find(handle);
    const parent = new Accessible(remote, signal);
    const [count] = await Promise.all([parent.childCount(), parent.states()]);
    const shown = async (index: number) => {
      const child = await parent.child(index);
      const is = await child.states();
      return is("showing") ? { remote: child.remote, description: await child.describe(is) } : undefined;
    };
    const end = Math.min(count, limit);
    const found = [];
    for (let start = 0; start < end; start += CHILDREN_AT_ONCE) {
      const length = Math.min(CHILDREN_AT_ONCE, end - start);
      found.push(...(await Promise.all(Array.from({ length }, (_, at) => shown(start + at).catch(unlessGone)))));
    }
    const children = found.flatMap((child) =>
      child ? this.hold({ remote: child.remote, placed }, child.description) : [],
    );
    return { children, more: count > limit };
  }

  async read(handle: ElementHandle, signal: AbortSignal): Promise<UiElement> {
    const held = this.find(handle);
    return elementOf(handle, held, await new Accessible(held.remote, signal).describe());
  }

  async setValue(handle: ElementHandle, value: string, signal: AbortSignal): Promise<void> {
    await new Accessible(this.find(handle).remote, signal).setValue(value);
  }

  async press(handle: ElementHandle, signal: AbortSignal): Promise<void> {
    await new Accessible(this.find(handle).remote, signal).press();
  }

  async focus(handle: ElementHandle, signal: AbortSignal): Promise<void> {
    await new Accessible(this.find(handle).remote, signal).focus();
  }

  async release(handles: ElementHandle[]): Promise<void> {
    for (const handle of handles) this.held.delete(handle);
  }

  close(): Promise<void> {
    return this.bus.close();
  }

  /** The bus says whose each connection is, so no other app is asked anything. */
  private async windowsOf(pid: number, signal: AbortSignal) {
    const bus = await this.bus.connection();
    const daemon = new Caller({ bus, ...DAEMON }, signal);
    const apps = (await new Accessible({ bus, ...REGISTRY }, signal).allChildren().catch(unlessGone)) ?? [];
    const windows = async (app: Accessible): Promise<Accessible[]> => {
      const question = "org.freedesktop.DBus.GetConnectionUnixProcessID";
      return (await daemon.call(question, z.number(), "s", app.remote.destination)) === pid ? app.allChildren() : [];
    };
    const frames = (await Promise.all(apps.map((app) => windows(app).catch(unlessGone)))).flatMap((some) => some ?? []);
    const descriptions = await Promise.all(frames.map((frame) => frame.describe().catch(unlessGone)));
    return frames.flatMap(({ remote }, at) => (descriptions[at] ? { remote, description: descriptions[at] } : []));
  }

  private hold(held: Held, description: Description): UiElement {
    this.held.set(++this.lastHandle, held);
    return elementOf(this.lastHandle, held, description);
  }

  private find(handle: ElementHandle): Held {
    const held = this.held.get(handle);
    if (!held) throw stale();
    return held;
  }
}

function elementOf(handle: ElementHandle, { placed }: Held, description: Description): UiElement {
  return { ...description, handle, bounds: placed ? description.bounds : NOWHERE };
}

function isAt(reported: Rect, actual: Rect): boolean {
  return (["x", "y", "width", "height"] as const).every(
    (side) => Math.abs(reported[side] - actual[side]) <= FRAME_POINTS,
  );
}
