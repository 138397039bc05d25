import * as z from "zod/mini";
import { snapshotSize } from "../../commands/screen/frame.ts";
import type { Apps, Rect, Screen } from "../../desktop/desktop.ts";
import { overlap } from "../../desktop/geometry.ts";
import { settlesWithin } from "../../process/timer.ts";
import { type Case, encodeData, encodeDate, encodeRect, encodeSize, maybe, rect, unitEnum } from "../codec.ts";
import { BridgeError } from "../errors.ts";
import { type Operation, type Operations, operation } from "../operation.ts";
import { appName, describeApp, describeWindow, findWindow, type WindowTarget } from "../targets.ts";

/** A capture that timed out still counts until it ends, so that stalled ones cannot pile up. */
const MAX_CAPTURES = 4;
/** Within the ten seconds that a client waits. */
const CAPTURE_MS = 9000;

const common = z.object({
  visualizerMode: unitEnum("screenshotFlash", "watchCapture", "none"),
  scale: unitEnum("logical1x", "native"),
});
const screenSchema = z.extend(common, { displayIndex: maybe(z.int()) });
const areaSchema = z.extend(common, { rect });
const windowSchema = z.extend(common, {
  appIdentifier: z.union([appName, z.literal("")]),
  windowIndex: maybe(z.int()),
  windowId: maybe(z.int()),
});

interface Subject {
  bounds: Rect;
  windowId?: number;
  metadata?: object;
}

export function captureOperations(screen: Screen, apps: Apps | undefined): Operations {
  let running = 0;

  function capturing<Payload extends z.infer<typeof common>>(
    mode: string,
    schema: z.ZodMiniType<Payload>,
    choose: (payload: Payload) => Promise<Subject>,
  ): Operation {
    return operation({ needs: ["screenRecording"] }, schema, async (payload, { signal }) => {
      if (running >= MAX_CAPTURES) throw new BridgeError("serverBusy", `${running} captures are running. Try again.`);
      running++;
      const late = new AbortController();
      const reply = choose(payload)
        .then((subject) => capture(screen, subject, mode, payload.scale, AbortSignal.any([signal, late.signal])))
        .finally(() => running--);
      if (!(await settlesWithin(reply, CAPTURE_MS))) {
        late.abort(new BridgeError("timeout", "The system did not deliver the picture in time. Try again."));
      }
      late.signal.throwIfAborted();
      return reply;
    });
  }

  return {
    captureScreen: capturing("screen", screenSchema, async ({ displayIndex: index = 0 }) => {
      const display = (await screen.displays())[index];
      if (!display) throw new BridgeError("notFound", `There is no display ${index}. The first is 0.`);
      const { name, bounds, scale: scaleFactor } = display;
      return { bounds, metadata: { displayInfo: { index, name, bounds: encodeRect(bounds), scaleFactor } } };
    }),
    captureArea: capturing("area", areaSchema, async ({ rect: area }) => {
      const bounds = (await screen.displays()).flatMap((display) => overlap(area, display.bounds, Math.round) ?? []);
      if (bounds.length === 0) throw new BridgeError("invalidRequest", "The area is empty, or lies on no display.");
      return { bounds: bounds.reduce(union) };
    }),
    ...(apps && {
      captureFrontmost: capturing("frontmost", common, () => windowSubject(apps, { kind: "frontmost" })),
      captureWindow: capturing("window", windowSchema, ({ appIdentifier: app, windowIndex: index = 0, windowId }) =>
        windowSubject(apps, windowId === undefined ? { kind: "index", app, index } : { kind: "windowId", windowId }),
      ),
    }),
  };
}

async function windowSubject(apps: Apps, target: WindowTarget): Promise<Subject> {
  const [window, all, running] = await Promise.all([findWindow(apps, target), apps.windows(), apps.list()]);
  const app = running.find(({ pid }) => pid === window.pid);
  const metadata = { windowInfo: describeWindow(window, all), applicationInfo: app && describeApp(app, all) };
  return { bounds: window.bounds, windowId: window.id, metadata };
}

async function capture(
  screen: Screen,
  subject: Subject,
  mode: string,
  scale: string,
  signal: AbortSignal,
): Promise<Case> {
  const { bounds, windowId } = subject;
  const image = new Bun.Image(await screen.capture(windowId === undefined ? { area: bounds } : { windowId }, signal));
  let size: { width: number; height: number } = await image.metadata();
  if (scale === "logical1x" && size.width > bounds.width) {
    size = snapshotSize(size, Math.max(1, bounds.width));
    image.resize(size.width, size.height);
  }
  const metadata = { size: encodeSize(size), mode, timestamp: encodeDate(Date.now()), ...subject.metadata };
  return { name: "capture", payload: { imageData: encodeData(await image.png().bytes()), metadata } };
}

function union(a: Rect, b: Rect): Rect {
  const [x, y] = [Math.min(a.x, b.x), Math.min(a.y, b.y)];
  const [right, bottom] = [Math.max(a.x + a.width, b.x + b.width), Math.max(a.y + a.height, b.y + b.height)];
  return { x, y, width: right - x, height: bottom - y };
}
