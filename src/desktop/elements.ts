// Reads a window's accessibility tree within limits, and searches it.
import { codeOf } from "../base/failure.ts";
import type { AppWindow, Elements, UiElement } from "./desktop.ts";

export interface TreeLimits {
  /** The window itself is at depth 0. */
  maxDepth: number;
  maxElements: number;
  /** For each element. */
  maxChildren: number;
  timeoutMs: number;
}

/** The defaults, and the most that a caller can ask for. */
export const TREE_LIMITS: TreeLimits = { maxDepth: 64, maxElements: 2000, maxChildren: 500, timeoutMs: 10_000 };
/** Of a label or a value, in UTF-16 units. */
export const MAX_ELEMENT_TEXT = 4096;

export interface TreeElement extends UiElement {
  depth: number;
}

/** Its handles work until it is disposed of, which its owner must do. */
export interface ElementTree extends AsyncDisposable {
  /** The window first, and each element before its children. */
  elements: TreeElement[];
  /** Which limits left something out. `time` also stands for an app that stopped answering. */
  truncated: { depth: boolean; count: boolean; children: boolean; time: boolean };
}

/** Reads level by level, so that a limit costs the deepest elements and not the window's last buttons. */
export async function readTree(
  source: Elements,
  window: AppWindow,
  wanted: Partial<TreeLimits>,
  signal: AbortSignal,
): Promise<ElementTree> {
  const limit = (name: keyof TreeLimits): number =>
    Math.max(0, Math.min(Math.floor(wanted[name] ?? Infinity), TREE_LIMITS[name]));
  const inTime = AbortSignal.any([signal, AbortSignal.timeout(limit("timeoutMs"))]);
  const root = { ...presentable(await source.root(window, signal)), depth: 0 };
  const found = [root];
  const childrenOf = new Map<TreeElement, TreeElement[]>();
  const truncated = { depth: false, count: false, children: false, time: false };
  const release = (): Promise<void> => source.release(found.map(({ handle }) => handle));

  async function expand(parent: TreeElement): Promise<void> {
    const room = Math.max(0, limit("maxElements") - found.length);
    const [reason, most] =
      parent.depth >= limit("maxDepth")
        ? (["depth", 0] as const)
        : room <= limit("maxChildren")
          ? (["count", room] as const)
          : (["children", limit("maxChildren")] as const);
    if (most === 0 && truncated[reason]) return;
    inTime.throwIfAborted();
    const { children, more } = await source.children(parent.handle, most, inTime);
    const placed = children.map((child) => ({ ...presentable(child), depth: parent.depth + 1 }));
    truncated[reason] ||= more;
    childrenOf.set(parent, placed);
    found.push(...placed);
  }

  for (const parent of found) {
    try {
      // What lies inside a password field may spell its text.
      if (!parent.secure) await expand(parent);
    } catch (error) {
      if (codeOf(error) === "element_stale" && parent !== root) continue;
      truncated.time = inTime.aborted || codeOf(error) === "app_unresponsive";
      if (truncated.time && !signal.aborted) break;
      await release();
      throw error;
    }
  }
  const inOrder = (element: TreeElement): TreeElement[] => [
    element,
    ...(childrenOf.get(element) ?? []).flatMap(inOrder),
  ];
  return { elements: inOrder(root), truncated, [Symbol.asyncDispose]: release };
}

/** An element of a tree as it is now. Throws "element_stale" if it has gone. */
export async function rereadElement(source: Elements, { handle }: UiElement, signal: AbortSignal): Promise<UiElement> {
  return presentable(await source.read(handle, signal));
}

/**
 * Those whose label, value or role contains the query, in any letter case. The best come first: a whole label, then part
 * of one, then the rest; and among equals, what can be operated.
 */
export function findElements<T extends UiElement>(elements: readonly T[], query: string): T[] {
  const wanted = folded(query);
  if (!wanted) return [];
  const closeness = ({ label, value, role, nativeRole }: T): number =>
    [
      folded(label) === wanted,
      folded(label).includes(wanted),
      folded(value).includes(wanted),
      [role, nativeRole].some((name) => folded(name).includes(wanted)),
    ].indexOf(true);
  return elements
    .map((element) => ({ element, rank: closeness(element) }))
    .filter(({ rank }) => rank >= 0)
    .sort((a, b) => a.rank - b.rank || Number(isOperable(b.element)) - Number(isOperable(a.element)))
    .map(({ element }) => element);
}

function isOperable({ role, enabled }: UiElement): boolean {
  return enabled && !["staticText", "image", "group", "window", "dialog", "other"].includes(role);
}

function folded(text = ""): string {
  return text.trim().normalize().toLowerCase();
}

function presentable({ label, value, ...element }: UiElement): UiElement {
  const clipped = (text: string): string => text.slice(0, MAX_ELEMENT_TEXT).toWellFormed();
  return {
    ...element,
    ...(label && { label: clipped(label) }),
    ...(value !== undefined && !element.secure && { value: clipped(value) }),
  };
}
