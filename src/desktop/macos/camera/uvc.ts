// Pan, tilt and zoom in the USB Video Class: which requests to make, and what their bytes mean.
import { codeOf, Failure } from "../../../base/failure.ts";
import type { PtzAxis, PtzRange, PtzValues } from "../../desktop.ts";

export interface Setup {
  bmRequestType: number;
  bRequest: number;
  wValue: number;
  wIndex: number;
}

/** A camera's open video control interface. */
export interface VideoControl {
  number: number;
  /** Its class-specific descriptors. */
  descriptors: Buffer[];
  /** Sends or fills all of `data`. Throws "usb_failed". */
  transfer(setup: Setup, data: Buffer): void;
}

const REQUESTS = { set: 0x01, current: 0x81, min: 0x82, max: 0x83, step: 0x84, info: 0x86, default: 0x87 };
const CLASS_REQUEST_TO_INTERFACE = 0x21;
const TO_HOST = 0x80;
const WRITABLE = 0x02;
const INPUT_TERMINAL = 0x02;
const CAMERA_TERMINAL = 0x0201;
const TERMINAL = { subtype: 2, id: 3, type: 4, controlBytes: 14, controls: 15 };

interface Control {
  selector: number;
  /** In the camera terminal's bitmap of controls. */
  bit: number;
  axes: PtzAxis[];
  /** Of each axis: signed if 4, unsigned if 2. */
  bytes: 2 | 4;
}

const CONTROLS: Control[] = [
  { selector: 0x0d, bit: 11, axes: ["pan", "tilt"], bytes: 4 },
  { selector: 0x0b, bit: 9, axes: ["zoom"], bytes: 2 },
];

function cameraTerminal({ descriptors }: VideoControl): Buffer | undefined {
  return descriptors.find(
    (bytes) =>
      bytes.length >= TERMINAL.controls + 2 &&
      bytes[TERMINAL.subtype] === INPUT_TERMINAL &&
      bytes.readUInt16LE(TERMINAL.type) === CAMERA_TERMINAL &&
      bytes.readUInt8(TERMINAL.controlBytes) >= 2,
  );
}

function offered(video: VideoControl): Control[] {
  const bits = cameraTerminal(video)?.readUInt16LE(TERMINAL.controls) ?? 0;
  return CONTROLS.filter(({ bit }) => bits & (1 << bit));
}

function exchange(video: VideoControl, { selector }: Control, request: keyof typeof REQUESTS, data: Buffer): Buffer {
  const bRequest = REQUESTS[request];
  const wIndex = ((cameraTerminal(video)?.[TERMINAL.id] ?? 0) << 8) | video.number;
  const bmRequestType = CLASS_REQUEST_TO_INTERFACE | (bRequest & TO_HOST);
  video.transfer({ bmRequestType, bRequest, wValue: selector << 8, wIndex }, data);
  return data;
}

function rangesOf(video: VideoControl, control: Control): [PtzAxis, PtzRange][] {
  if (!(exchange(video, control, "info", Buffer.alloc(1)).readUInt8() & WRITABLE)) return [];
  const get = (request: keyof typeof REQUESTS): Buffer =>
    exchange(video, control, request, Buffer.alloc(control.bytes * control.axes.length));
  const [current, min, max, step] = [get("current"), get("min"), get("max"), get("step")];
  let home: Buffer | undefined;
  try {
    home = get("default");
  } catch (error) {
    // A camera without a home position refuses the request.
    if (codeOf(error) !== "usb_failed") throw error;
  }
  return control.axes.flatMap((axis, at) => {
    const of = (data: Buffer): number => (control.bytes === 4 ? data.readInt32LE(4 * at) : data.readUInt16LE(2 * at));
    const range = { current: of(current), min: of(min), max: of(max), step: of(step), default: home && of(home) };
    return range.min <= range.max ? [[axis, range]] : [];
  });
}

export function readAxes(video: VideoControl): Partial<Record<PtzAxis, PtzRange>> {
  return Object.fromEntries(offered(video).flatMap((control) => rangesOf(video, control)));
}

export function writeAxes(video: VideoControl, values: PtzValues): void {
  const control = offered(video).find(({ axes }) => axes.some((axis) => axis in values));
  if (!control) throw new Failure("camera_failed", `The camera cannot set ${Object.keys(values).join(" and ")}.`);
  const data = Buffer.alloc(control.bytes * control.axes.length);
  // Pan and tilt travel together, so one that is not given stays where it is.
  if (!control.axes.every((axis) => axis in values)) exchange(video, control, "current", data);
  for (const [at, axis] of control.axes.entries()) {
    const value = values[axis];
    if (value === undefined) continue;
    if (control.bytes === 4) data.writeInt32LE(value, 4 * at);
    else data.writeUInt16LE(value, 2 * at);
  }
  exchange(video, control, "set", data);
}
