import type { DesktopContext, Ptz, PtzAxis, PtzRange } from "../../desktop.ts";
import { findTool, runTool } from "../../tool.ts";
import { sourceOf } from "./sources.ts";

const TIMEOUT_MS = 10_000;

/** From lines such as `pan_absolute 0x009a0908 (int) : min=-36000 max=36000 step=3600 default=0 value=0`. */
function parseControls(listing: string): Partial<Record<PtzAxis, PtzRange>> {
  const ranges: Partial<Record<PtzAxis, PtzRange>> = {};
  for (const [line, axis] of listing.matchAll(/^\s*(pan|tilt|zoom)_absolute .*$/gm)) {
    const field = (name: string): number => Number(new RegExp(` ${name}=(-?\\d+)`).exec(line)?.[1]);
    const range = { current: field("value"), min: field("min"), max: field("max"), step: field("step") };
    if (/flags=.*(read-only|inactive|disabled)/.test(line) || Object.values(range).some(Number.isNaN)) continue;
    const home = field("default");
    ranges[axis as PtzAxis] = { ...range, default: home >= range.min && home <= range.max ? home : undefined };
  }
  return ranges;
}

export function linuxPtz(context: DesktopContext): Ptz | undefined {
  const { env } = context;
  const program = findTool("v4l2-ctl", env);
  if (!program) return undefined;
  const run = (device: string, action: string, signal: AbortSignal): Promise<Buffer> =>
    runTool([program, `--device=${device}`, action], { env, signal, timeoutMs: TIMEOUT_MS });
  return {
    async read(camera, signal) {
      const { kind, input } = sourceOf(context, camera);
      return kind === "v4l2" ? parseControls(String(await run(input, "--list-ctrls", signal))) : {};
    },
    async write(camera, values, signal) {
      const controls = Object.entries(values).map(([axis, value]) => `${axis}_absolute=${value}`);
      await run(sourceOf(context, camera).input, `--set-ctrl=${controls.join(",")}`, signal);
    },
  };
}
