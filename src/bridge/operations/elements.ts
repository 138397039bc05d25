import * as z from "zod/mini";
import { codeOf } from "../../base/failure.ts";
import type { AppWindow, ElementRole, UiElement } from "../../desktop/desktop.ts";
import { rereadElement } from "../../desktop/elements.ts";
import { lookFor } from "../../desktop/look-for.ts";
import { type Case, encodeRect, maybe } from "../codec.ts";
import { clickTarget, type ElementFinder, elementId, idOrQuery } from "../element-finder.ts";
import { BridgeError } from "../errors.ts";
import { type Call, type Operations, operation } from "../operation.ts";
import type { SnapshotStore } from "../snapshots.ts";
import { findWindow, type WindowTarget } from "../targets.ts";
import { snapshotId } from "./snapshots.ts";

const MAX_WAIT_SECONDS = 600;
const GROUPS: Partial<Record<ElementRole, string>> = {
  button: "buttons",
  textField: "textFields",
  link: "links",
  image: "images",
  group: "groups",
  slider: "sliders",
  checkbox: "checkboxes",
  menu: "menus",
  other: "other",
};

const text = maybe(z.string());
const windowContext = z.object({
  applicationName: text,
  applicationBundleId: text,
  applicationProcessId: maybe(z.int()),
  windowTitle: text,
  windowID: maybe(z.int()),
  traversalBudget: maybe(z.object({ maxDepth: z.int(), maxElementCount: z.int(), maxChildrenPerNode: z.int() })),
});
const inspection = z.object({ windowContext: maybe(windowContext), snapshotId: maybe(snapshotId) });
/** The elements come from the accessibility tree, so the picture is not decoded. */
const detection = z.extend(inspection, { imageData: z.string() });
const waiting = z.object({
  target: clickTarget,
  timeout: z.number().check(z.gte(0), z.lte(MAX_WAIT_SECONDS)),
  snapshotId: maybe(snapshotId),
});
const setting = z.object({
  target: z.string(),
  value: z.union([z.string(), z.number(), z.boolean()]),
  snapshotId: maybe(snapshotId),
});

export function elementOperations(finder: ElementFinder, snapshots: SnapshotStore): Operations {
  async function detect(request: z.infer<typeof inspection>, { signal }: Call): Promise<Case> {
    const started = performance.now();
    const window = await findWindow(finder.apps, targetOf(request.windowContext ?? {}));
    const bundleId = (await finder.apps.list()).find(({ pid }) => pid === window.pid)?.bundleId;
    const budget = request.windowContext?.traversalBudget;
    const limits = {
      maxDepth: budget?.maxDepth,
      maxElements: budget?.maxElementCount,
      maxChildren: budget?.maxChildrenPerNode,
    };
    const reading = await finder.read(window, limits, signal);
    const { id } = snapshots.store(request.snapshotId, { reading, bundleId });
    const { elements, truncated } = reading.tree;
    const described = elements.map((element, index) => describeElement(elementId(index), element));
    const grouped = Object.groupBy(described, ({ type }) => GROUPS[type] ?? "other");
    const payload = {
      snapshotId: id,
      screenshotPath: "",
      elements: Object.fromEntries(Object.values(GROUPS).map((group) => [group, grouped[group] ?? []])),
      metadata: {
        detectionTime: (performance.now() - started) / 1000,
        elementCount: elements.length,
        method: "accessibility",
        warnings: truncated.time ? ["The application was slow to answer, so some elements are missing."] : [],
        isDialog: elements[0]?.role === "dialog",
        windowContext: describeContext(window, bundleId),
        truncationInfo: {
          maxDepthReached: truncated.depth,
          maxElementCountReached: truncated.count,
          maxChildrenPerNodeReached: truncated.children,
        },
      },
    };
    snapshots.store(id, { detection: JSON.stringify(payload) });
    return { name: "elementDetection", payload };
  }

  return {
    detectElements: operation({ needs: ["accessibility", "screenRecording"] }, detection, detect),
    inspectAccessibilityTree: operation({ needs: ["accessibility"], since: 7 }, inspection, detect),
    waitForElement: operation({ needs: ["accessibility"] }, waiting, async (request, { signal }) => {
      const started = performance.now();
      const look = (): Promise<object | undefined> =>
        finder
          .use(request.target, request.snapshotId, signal, async ({ id, element }) => describeElement(id, element))
          .catch(unlessAbsent);
      const element = await lookFor(look, request.timeout * 1000, signal);
      const waitTime = (performance.now() - started) / 1000;
      return { name: "waitResult", payload: { found: element !== undefined, element, waitTime, warnings: [] } };
    }),
    setValue: operation({ needs: ["accessibility"], since: 3 }, setting, ({ target, value, snapshotId }, { act }) =>
      act(({ signal }) =>
        finder.use(idOrQuery(target), snapshotId, signal, async ({ element }) => {
          await finder.elements.setValue(element.handle, String(value), signal);
          const { value: newValue } = await rereadElement(finder.elements, element, signal);
          return { name: "elementActionResult", payload: { target, oldValue: element.value, newValue } };
        }),
      ),
    ),
  };
}

/** Keeps waiting for an element, window or tree, which may yet appear, but not for an expired snapshot. */
function unlessAbsent(error: unknown): undefined {
  if (error instanceof BridgeError && error.particulars.kind === "snapshotNotFound") throw error;
  if (["notFound", "accessibility_unavailable", "element_stale"].includes(codeOf(error) ?? "")) return undefined;
  throw error;
}

function targetOf(context: z.infer<typeof windowContext>): WindowTarget {
  const { windowID, windowTitle: title, applicationProcessId: pid } = context;
  if (windowID !== undefined) return { kind: "windowId", windowId: windowID };
  const app = pid === undefined ? (context.applicationBundleId ?? context.applicationName) : `PID:${pid}`;
  if (app) return title ? { kind: "applicationAndTitle", app, title } : { kind: "application", app };
  return title ? { kind: "title", title } : { kind: "frontmost" };
}

function describeContext({ appName, pid, title, id, bounds }: AppWindow, bundleId: string | undefined): object {
  return {
    applicationName: appName,
    applicationBundleId: bundleId,
    applicationProcessId: pid,
    windowTitle: title,
    windowID: id,
    windowBounds: encodeRect(bounds),
  };
}

function describeElement(id: string, { role, nativeRole, label, value, bounds, enabled, selected }: UiElement) {
  return {
    id,
    type: role,
    label,
    value,
    bounds: encodeRect(bounds),
    isEnabled: enabled,
    isSelected: selected,
    attributes: { role: nativeRole },
  };
}
