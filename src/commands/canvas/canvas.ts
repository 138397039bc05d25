import * as z from "zod/mini";
import { codeOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import { Queue } from "../../base/queue.ts";
import type { Canvas, CanvasView, Rect } from "../../desktop/desktop.ts";
import { type Call, type Client, type Command, command, type DeviceContext } from "../command.ts";
import { unavailable, unavailableAs } from "../failure.ts";
import { localView, parseTarget } from "./target.ts";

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

/** The three commands of the one canvas window. */
export function canvas({ desktop, profile, settings }: DeviceContext): Command[] {
  const queue = new Queue();
  let lastTarget: string | undefined;

  const inTurn = (signal: AbortSignal, job: (canvas: Canvas) => Promise<void>): Promise<void> =>
    queue.run(async () => {
      if (!desktop.canvas) throw unavailable("CANVAS_UNAVAILABLE", "this computer cannot show a canvas.");
      await job(desktop.canvas);
    }, signal);

  const viewOf = async (url: string, { client, signal }: Call): Promise<CanvasView> => {
    const parsed = parseTarget(url);
    return parsed.session
      ? localView(profile, parsed.session, parsed)
      : client.hostedPage(parsed.path + parsed.suffix, signal);
  };

  const present = ({ url, placement }: z.infer<typeof presentSchema>, call: Call): Promise<void> =>
    inTurn(call.signal, async (canvas) => {
      const show = (view: CanvasView): Promise<void> =>
        canvas.show({ ...view, placement: placementOf(placement ?? {}) }, call.signal);
      await show(url ? await viewOf(url, call) : {})
        .catch(async (error: unknown) => {
          if (codeOf(error) !== "page_lost" || !lastTarget) throw error;
          // Resolved afresh, since a capability lasts ten minutes.
          await show(await viewOf(lastTarget, call));
        })
        .catch(failed);
      lastTarget = url || lastTarget;
    });

  const hide = (_params: object, { signal }: Call): Promise<void> =>
    inTurn(signal, (canvas) => canvas.hide().catch(failed));

  // Switched off, the canvas can no longer be hidden by the agent, so its window goes now.
  const attach = ({ signal }: Client): void =>
    signal.addEventListener("abort", () => {
      void Promise.try(async () => settings()["canvas.enabled"] || desktop.canvas?.hide()).catch(log.warn);
    });
  const shared = { effect: "shows-canvas", unsupported: !desktop.canvas } as const;
  return [
    command({ ...shared, name: "canvas.present", schema: presentSchema, run: present }),
    command({ ...shared, name: "canvas.navigate", schema: navigateSchema, run: present }),
    command({ ...shared, name: "canvas.hide", schema: z.object({}), run: hide, attach }),
  ];
}
