// From a request's target to an element as it is now, and to the point at which to click it.
import * as z from "zod/mini";
import { codeOf } from "../base/failure.ts";
import type { Apps, AppWindow, Elements, Point, UiElement } from "../desktop/desktop.ts";
import { findElements, readTree, rereadElement, type TreeLimits } from "../desktop/elements.ts";
import { contains } from "../desktop/geometry.ts";
import { lookFor } from "../desktop/look-for.ts";
import { BridgeError } from "./errors.ts";
import type { Reading, SnapshotStore } from "./snapshots.ts";
import { findWindow } from "./targets.ts";

/** Within the ten seconds that a client waits. */
const READ_MS = 8000;
const RAISE_MS = 3000;
const ELEMENT_ID = /^elem_(\d+)$/;

export const clickTarget = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("coordinates"), x: z.number(), y: z.number() }),
  z.object({ kind: z.literal("elementId"), value: z.string() }),
  z.object({ kind: z.literal("query"), value: z.string().check(z.maxLength(4096)) }),
]);

export type Target = z.infer<typeof clickTarget>;

export interface Found {
  id: string;
  element: UiElement;
  window: AppWindow;
}

export const elementId = (index: number): string => `elem_${index}`;

/** For requests whose one string holds either an element id or a text to find. */
export function idOrQuery(value: string): Target {
  return { kind: ELEMENT_ID.test(value) ? "elementId" : "query", value };
}

export class ElementFinder {
  constructor(
    readonly elements: Elements,
    readonly apps: Apps,
    private readonly snapshots: SnapshotStore,
  ) {}

  async read(window: AppWindow, limits: Partial<TreeLimits>, signal: AbortSignal): Promise<Reading> {
    return { window, tree: await readTree(this.elements, window, { ...limits, timeoutMs: READ_MS }, signal) };
  }

  /** An id is looked up in its snapshot. Anything else is sought afresh, in the snapshot's window or the front one. */
  async use<T>(
    target: Target,
    snapshotId: string | undefined,
    signal: AbortSignal,
    work: (found: Found) => Promise<T>,
  ): Promise<T> {
    const named = snapshotId === undefined ? undefined : this.snapshots.get(snapshotId);
    if (target.kind === "elementId") {
      const { reading } = named ?? this.snapshots.latest();
      const known = reading?.tree.elements[Number(ELEMENT_ID.exec(target.value)?.[1])];
      if (!reading || !known) throw noElement();
      const window = await this.current(reading.window);
      const element = await rereadElement(this.elements, known, signal).catch((error: unknown) => {
        throw codeOf(error) === "element_stale" ? stale("That element has gone.") : error;
      });
      return work({ id: target.value, element, window });
    }
    const window = await (named?.reading
      ? this.current(named.reading.window)
      : findWindow(this.apps, { kind: "frontmost" }));
    await using tree = (await this.read(window, {}, signal)).tree;
    const element =
      target.kind === "query"
        ? findElements(tree.elements, target.value)[0]
        : tree.elements.findLast((candidate) => contains(candidate.bounds, target));
    if (!element) throw noElement();
    // The id means something only if the snapshot has the same element.
    const index = named?.reading?.tree.elements.findIndex((known) => isSame(known, element)) ?? -1;
    return await work({ id: index < 0 ? "" : elementId(index), element, window });
  }

  /** Brings the element's window to the front, since a click goes to whatever lies on top. */
  async reach({ element, window }: Found, signal: AbortSignal): Promise<Point> {
    if (!element.enabled) throw new BridgeError("invalidRequest", "That element is disabled.");
    if (!window.focused) await this.apps.raise(window);
    const inFront = async (): Promise<AppWindow | undefined> =>
      (await this.apps.windows()).find(({ id, focused }) => id === window.id && focused);
    const raised = await lookFor(inFront, RAISE_MS, signal);
    if (!raised) throw new BridgeError("timeout", "The element's window did not come to the front.");
    const { x, y, width, height } = (await rereadElement(this.elements, element, signal)).bounds;
    const centre = { x: x + width / 2, y: y + height / 2 };
    if (width > 0 && height > 0 && contains(raised.bounds, centre)) return centre;
    throw new BridgeError("invalidRequest", "That element is not in view. Scroll to it first.");
  }

  private async current({ id, pid }: AppWindow): Promise<AppWindow> {
    const window = (await this.apps.windows()).find((candidate) => candidate.id === id && candidate.pid === pid);
    if (!window) throw stale("The snapshot's window has closed.");
    return window;
  }
}

function isSame(a: UiElement, b: UiElement): boolean {
  return a.nativeRole === b.nativeRole && a.label === b.label && Bun.deepEquals(a.bounds, b.bounds);
}

function noElement(): BridgeError {
  return new BridgeError("notFound", "No element matches. Detect the elements again.", { kind: "elementNotFound" });
}

function stale(problem: string): BridgeError {
  return new BridgeError("invalidRequest", `${problem} Take a new snapshot.`, { kind: "snapshotStale" });
}
