import * as z from "zod/mini";
import { codeOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import { Queue } from "../../base/queue.ts";
import type { Canvas, CanvasView, Rect } from "../../desktop/desktop.ts";
import type { Connection } from "../../gateway/connection.ts";
import { type Invocation, type NodeCommand, nodeCommand } from "../command.ts";
import { type DeviceContext, unavailable, unavailableAs } from "../context.ts";
import { hostedView, localView, parseTarget } from "./target.ts";

const MAX_TARGET_CHARACTERS = 8192;
const MIN_SIDE = 360;
const MAX_COORDINATE = 16_384;

const target = z.string().check(z.trim(), z.maxLength(MAX_TARGET_CHARACTERS));
const coordinate = z.nullish(z.number().check(z.gte(-MAX_COORDINATE), z.lte(MAX_COORDINATE)));
const placementSchema = z.object({ x: coordinate, y: coordinate, width: coordinate, height: coordinate });
const presentSchema = z.object({ url: z.nullish(target), placement: z.nullish(placementSchema) });
const navigateSchema = z.object({ url: target.check(z.minLength(1)) });

function placementOf(asked: z.infer<typeof placementSchema>): Partial<Rect> {
  const placement: Partial<Rect> = {};
  for (const key of ["x", "y"] as const) {
    if (typeof asked[key] === "number") placement[key] = Math.round(asked[key]);
  }
  for (const key of ["width", "height"] as const) {
    if (typeof asked[key] === "number") placement[key] = Math.max(Math.round(asked[key]), MIN_SIDE);
  }
  return placement;
}

const failed = unavailableAs("CANVAS_UNAVAILABLE");

export function canvasCommands({ desktop, profile, settings }: DeviceContext): NodeCommand[] {
  const queue = new Queue();
  let lastTarget: string | undefined;

  const inTurn = (signal: AbortSignal, job: (canvas: Canvas) => Promise<void>): Promise<void> =>
    queue.run(async () => {
      if (!settings()["canvas.enabled"]) {
        throw unavailable("CANVAS_DISABLED", "on that computer, run: openclaw-mac settings set canvas.enabled true");
      }
      if (!desktop.canvas) throw unavailable("CANVAS_UNAVAILABLE", "this computer cannot show a canvas.");
      await job(desktop.canvas);
    }, signal);

  const viewOf = async (url: string, invocation: Invocation): Promise<CanvasView> => {
    const parsed = parseTarget(url);
    return parsed.session ? localView(profile, parsed.session, parsed) : hostedView(parsed, invocation);
  };

  const present = ({ url, placement }: z.infer<typeof presentSchema>, invocation: Invocation): Promise<void> =>
    inTurn(invocation.signal, async (canvas) => {
      const show = (view: CanvasView): Promise<void> =>
        canvas.show({ ...view, placement: placementOf(placement ?? {}) }, invocation.signal);
      await show(url ? await viewOf(url, invocation) : {})
        .catch(async (error: unknown) => {
          if (codeOf(error) !== "page_lost" || !lastTarget) throw error;
          // Resolved afresh, since a capability lasts ten minutes.
          await show(await viewOf(lastTarget, invocation));
        })
        .catch(failed);
      lastTarget = url || lastTarget;
    });

  const hide = (_params: object, { signal }: Invocation): Promise<void> =>
    inTurn(signal, (canvas) => canvas.hide().catch(failed));

  const offered = (): boolean => desktop.canvas !== undefined && settings()["canvas.enabled"];
  // Switched off, the canvas can no longer be hidden by the agent, so its window goes now.
  const attach = ({ signal }: Connection): void =>
    signal.addEventListener("abort", () => {
      void Promise.try(async () => (offered() ? undefined : desktop.canvas?.hide())).catch(log.warn);
    });
  return [
    nodeCommand("canvas.present", "canvas", presentSchema, present),
    nodeCommand("canvas.navigate", "canvas", navigateSchema, present),
    { ...nodeCommand("canvas.hide", "canvas", z.object({}), hide), attach },
  ].map((command) => ({ ...command, offered }));
}
