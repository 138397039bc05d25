import * as z from "zod/mini";
import { messageOf } from "../../base/failure.ts";
import type { Camera, Ptz, PtzAxis, PtzRange, PtzValues } from "../../desktop/desktop.ts";
import { type Call, type Command, command, type DeviceContext } from "../command.ts";
import { invalid, unavailable } from "../failure.ts";
import { useCamera } from "./access.ts";

const ARCSECONDS_PER_DEGREE = 3600;
const FIELDS = { pan: "panDegrees", tilt: "tiltDegrees", zoom: "zoomPercent" } as const;
const AXES = ["pan", "tilt", "zoom"] as const;
/** What a device sets in one write, in the order of writing. */
const CONTROLS = { panTilt: ["pan", "tilt"], zoom: ["zoom"] } as const;

const amount = z.nullish(z.number());
const amounts = z.nullish(z.object({ panDegrees: amount, tiltDegrees: amount, zoomPercent: amount }));
const deviceId = z.string().check(z.trim(), z.minLength(1));
const controlSchema = z.object({
  deviceId,
  operation: z.enum(["set", "move", "home"]),
  target: amounts,
  delta: amounts,
});

type Control = z.infer<typeof controlSchema>;
type Ranges = Partial<Record<PtzAxis, PtzRange>>;

/** The agent's units are degrees, and percent of the zoom's range. */
function scaleOf(axis: PtzAxis, { min, max }: PtzRange): { zero: number; perUnit: number } {
  return axis === "zoom" ? { zero: min, perUnit: (max - min) / 100 || 1 } : { zero: 0, perUnit: ARCSECONDS_PER_DEGREE };
}

function inUnits(axis: PtzAxis, range: PtzRange, raw: number): number {
  const { zero, perUnit } = scaleOf(axis, range);
  return (raw - zero) / perUnit;
}

function listed(ranges: Ranges): [PtzAxis, PtzRange][] {
  return AXES.flatMap((axis) => (ranges[axis] ? [[axis, ranges[axis]]] : []));
}

function stateOf(ranges: Ranges): Record<string, number> {
  return Object.fromEntries(listed(ranges).map(([axis, range]) => [FIELDS[axis], inUnits(axis, range, range.current)]));
}

function canHome(ranges: Ranges): boolean {
  return listed(ranges).every(([, range]) => range.default !== undefined);
}

function describeAxis(axis: PtzAxis, range: PtzRange): object {
  return {
    current: inUnits(axis, range, range.current),
    min: inUnits(axis, range, range.min),
    max: inUnits(axis, range, range.max),
    step: range.step / scaleOf(axis, range).perUnit,
    default: range.default === undefined ? undefined : inUnits(axis, range, range.default),
    unit: axis === "zoom" ? "percent" : "degrees",
    canSet: true,
    canMove: true,
  };
}

function checkOperands({ operation, target, delta }: Control): void {
  if (target && operation !== "set") throw invalid('only "set" takes a target.');
  if (delta && operation !== "move") throw invalid('only "move" takes a delta.');
  if (operation !== "home" && Object.values(target ?? delta ?? {}).every((value) => value === null)) {
    throw invalid(`${operation === "set" ? "target" : "delta"} needs one of ${Object.values(FIELDS).join(", ")}.`);
  }
}

function plan({ operation, target, delta }: Control, ranges: Ranges): { values: PtzValues; adjusted: string[] } {
  if (operation === "home") {
    if (!canHome(ranges)) throw unavailable("CAMERA_PTZ_UNSUPPORTED", "this camera has no home position.");
    return { values: Object.fromEntries(listed(ranges).map(([axis, range]) => [axis, range.default])), adjusted: [] };
  }
  const values: PtzValues = {};
  const adjusted: string[] = [];
  for (const axis of AXES) {
    const asked = (target ?? delta)?.[FIELDS[axis]];
    if (asked === undefined || asked === null) continue;
    const range = ranges[axis];
    if (!range) throw invalid(axis, "CAMERA_PTZ_AXIS_UNSUPPORTED");
    const { zero, perUnit } = scaleOf(axis, range);
    const wanted = (operation === "move" ? range.current : zero) + asked * perUnit;
    const step = Math.max(range.step, 1);
    const snapped = range.min + Math.round((wanted - range.min) / step) * step;
    const value = Math.min(Math.max(snapped, range.min), range.max);
    values[axis] = value;
    if (Math.abs(value - wanted) > 1e-6) adjusted.push(FIELDS[axis]);
  }
  return { values, adjusted };
}

/** Writes, then reads back: a camera may accept a value and not go there. */
async function apply(ptz: Ptz, camera: Camera, before: Ranges, values: PtzValues, signal: AbortSignal) {
  const applied: string[] = [];
  let failure: string | undefined;
  try {
    for (const [control, axes] of Object.entries(CONTROLS)) {
      if (axes.every((axis) => values[axis] === undefined)) continue;
      const whole = axes.flatMap((axis) => (before[axis] ? [[axis, values[axis] ?? before[axis].current]] : []));
      await ptz.write(camera, Object.fromEntries(whole), signal);
      applied.push(control);
    }
  } catch (error) {
    if (applied.length === 0) throw error;
    failure = messageOf(error);
  }
  const after = await ptz.read(camera, signal).catch((error: unknown) => {
    failure ??= messageOf(error);
    return undefined;
  });
  const missed = AXES.filter((axis) => {
    const [wanted, range] = [values[axis], after?.[axis]];
    return wanted !== undefined && (!range || Math.abs(range.current - wanted) > range.step);
  });
  if (missed.length > 0) failure ??= `${missed.join(" and ")} did not reach the target`;
  if (after && failure === undefined) return stateOf(after);
  const state = after ? JSON.stringify(stateOf(after)) : "unavailable";
  throw unavailable("CAMERA_PTZ_PARTIAL", `applied=${applied.join(",")}; state=${state}; failure=${failure}`);
}

export function cameraPtz({ desktop }: DeviceContext): Command[] {
  const withAxes = <T>(id: string, signal: AbortSignal, job: (ranges: Ranges, ptz: Ptz, camera: Camera) => T) =>
    useCamera(desktop, { deviceId: id }, signal, async (camera, { ptz }) => {
      const ranges = (await ptz?.read(camera, signal)) ?? {};
      if (ptz && listed(ranges).length > 0) return job(ranges, ptz, camera);
      throw unavailable("CAMERA_PTZ_UNSUPPORTED", `${camera.name} has no pan, tilt or zoom that can be set.`);
    });

  const status = (params: { deviceId: string }, { signal }: Call) =>
    withAxes(params.deviceId, signal, (ranges) => ({
      deviceId: params.deviceId,
      axes: Object.fromEntries(listed(ranges).map(([axis, range]) => [axis, describeAxis(axis, range)])),
      canHome: canHome(ranges),
    }));

  async function control(params: Control, { signal }: Call) {
    checkOperands(params);
    return withAxes(params.deviceId, signal, async (ranges, ptz, camera) => {
      const { values, adjusted } = plan(params, ranges);
      const state = await apply(ptz, camera, ranges, values, signal);
      return { deviceId: params.deviceId, operation: params.operation, state, adjusted };
    });
  }

  const shared = { effect: "uses-camera", unsupported: !desktop.cameras?.ptz } as const;
  return [
    command({ ...shared, name: "camera.ptz.status", schema: z.object({ deviceId }), run: status }),
    command({ ...shared, name: "camera.ptz.control", schema: controlSchema, run: control }),
  ];
}
