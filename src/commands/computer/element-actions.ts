import * as z from "zod/mini";
import { codeOf, messageOf } from "../../base/failure.ts";
import type { Apps, AppWindow, Elements, Screen, UiElement } from "../../desktop/desktop.ts";
import { type ElementTree, findElements, readTree, TREE_LIMITS } from "../../desktop/elements.ts";
import { unavailable } from "../failure.ts";
import { type Actions, type ActResult, action, type Call, type ElementRow } from "./action.ts";
import type { Observations } from "./observations.ts";
import { MAX_TEXT_LENGTH } from "./screen-actions.ts";
import { frontOf, malformed, windowOf } from "./windows.ts";

const WARNINGS: Record<keyof ElementTree["truncated"], string> = {
  depth: "Elements below the depth limit were left out.",
  count: "The deepest elements were left out: there are too many.",
  children: `Only the first ${TREE_LIMITS.maxChildren} children of an element were read.`,
  time: "The app answered too slowly for all of its elements to be read.",
};
/** What leaves a window's state with its picture alone. */
const NO_TREE = ["accessibility_unavailable", "app_unresponsive"];

const reference = z.string().check(z.minLength(1));
const treeSchema = z.object({
  windowRef: z.optional(reference),
  query: z._default(z.string().check(z.trim()), ""),
  depth: z.optional(z.int().check(z.minimum(0), z.maximum(64))),
  maxElements: z._default(z.int().check(z.minimum(1), z.maximum(2000)), 2000),
});
const stateSchema = z.extend(treeSchema, { windowRef: reference, includeScreenshot: z._default(z.boolean(), true) });
const valueSchema = z.object({
  windowRef: reference,
  elementRef: reference,
  observationId: reference,
  value: z.string().check(z.maxLength(MAX_TEXT_LENGTH)),
});

type Filter = z.infer<typeof treeSchema>;

interface Reading {
  shown: UiElement[];
  details: { totalElementCount: number; truncatedElements?: number; warnings?: string[] };
}

export interface WindowParts {
  screen: Screen;
  apps: Apps;
  elements: Elements | undefined;
  observations: Observations;
}

/** The actions that read a window, and `set_value`. */
export function elementActions(parts: WindowParts): Actions {
  const { apps, elements, observations } = parts;
  const windowState = action(stateSchema, (params, call) => call.look(() => observe(parts, params, call)));
  if (!elements) return { get_window_state: windowState };
  return {
    get_window_state: windowState,
    get_accessibility_tree: action(treeSchema, (params, call) =>
      call.look(async () => {
        const window = params.windowRef ? await windowOf(apps, params.windowRef) : frontOf(await apps.windows());
        if (!window) throw malformed("no window is on the screen. Give a windowRef from list_windows.");
        await using held = new AsyncDisposableStack();
        const { shown, details } = await read(elements, window, params, call, held);
        return { ok: true, details: { elements: shown.map(rowOf), ...details } };
      }),
    ),
    set_value: action(valueSchema, (params, call) =>
      call.act(async ({ signal }) => {
        const { handle } = observations.element(params, params.elementRef);
        requireEnabled(await elements.read(handle, signal));
        signal.throwIfAborted();
        await elements.setValue(handle, params.value, signal);
        // The value is set by now, even if that has closed its window.
        const after = await elements.read(handle, signal).catch(() => undefined);
        return { ok: true, effect: after && holds(after, params.value) ? "confirmed" : "unverifiable" };
      }),
    ),
  };
}

export function requireEnabled({ enabled }: UiElement): void {
  if (!enabled) throw unavailable("COMPUTER_REFUSED_action_refused", "that element is disabled.");
}

function holds({ role, value }: UiElement, wanted: string): boolean {
  return role === "slider" ? Number(value) === Number(wanted) : value === wanted;
}

function rowOf({ role, label, value, bounds: { x, y, width, height } }: UiElement): ElementRow {
  return { role, label, value, bounds: { x, y, width: Math.max(0, width), height: Math.max(0, height) } };
}

/** The tree is released with `held`. */
async function read(
  elements: Elements,
  window: AppWindow,
  { query, depth, maxElements }: Filter,
  call: Call,
  held: AsyncDisposableStack,
): Promise<Reading> {
  await call.need("accessibility");
  // With a query the limit counts matches, or it could end the search before the first.
  const limits = { maxDepth: depth, maxElements: query ? undefined : maxElements };
  const tree = held.use(await readTree(elements, window, limits, call.signal));
  const matches = query ? findElements(tree.elements, query) : tree.elements;
  const warnings = Object.entries(WARNINGS)
    .filter(([limit]) => tree.truncated[limit as keyof typeof WARNINGS])
    .map(([, warning]) => warning);
  const details = {
    totalElementCount: tree.elements.length,
    ...(matches.length > maxElements && { truncatedElements: matches.length - maxElements }),
    ...(warnings.length > 0 && { warnings }),
  };
  return { shown: matches.slice(0, maxElements), details };
}

/** One pixel for each point, so that a pixel's place on the screen is the window's origin plus its own. */
async function pictureOf(screen: Screen, { id, bounds }: AppWindow, call: Call) {
  await call.need("screenRecording");
  const [width, height] = [Math.max(1, Math.round(bounds.width)), Math.max(1, Math.round(bounds.height))];
  const image = new Bun.Image(await screen.capture({ windowId: id }, call.signal)).resize(width, height);
  return { base64: (await image.png().bytes()).toBase64(), format: "png" as const, width, height };
}

async function observe(
  { screen, apps, elements, observations }: WindowParts,
  params: z.infer<typeof stateSchema>,
  call: Call,
): Promise<ActResult> {
  const window = await windowOf(apps, params.windowRef);
  const picture = params.includeScreenshot ? await pictureOf(screen, window, call) : undefined;
  const withoutTree = (why: string): Reading => {
    if (!picture) throw unavailable("COMPUTER_REFUSED_action_refused", why);
    return { shown: [], details: { totalElementCount: 0, warnings: [why] } };
  };
  await using held = new AsyncDisposableStack();
  const { shown, details } = elements
    ? await read(elements, window, params, call, held).catch((error: unknown) => {
        if (NO_TREE.includes(codeOf(error) ?? "")) return withoutTree(messageOf(error));
        throw error;
      })
    : withoutTree("This desktop has no accessibility service, so windows have no elements.");
  call.signal.throwIfAborted();

  const id = crypto.randomUUID();
  // An earlier observation's ref must not name some other element in this one.
  const byRef = new Map(shown.map((element, at) => [`element:${id.slice(0, 8)}:${at}`, element]));
  observations.replace({ id, executionId: call.executionId, window, elements: byRef, held: held.move() });
  const rows = [...byRef].map(([elementRef, element]) => ({ elementRef, ...rowOf(element) }));
  return {
    ok: true,
    observation: { kind: "window", ...picture, observationId: id, ...(rows.length > 0 && { elements: rows }) },
    details: { ...details, coordinateSpace: "global-logical-points", windowBounds: window.bounds },
  };
}
