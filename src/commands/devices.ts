import { cameraCapture } from "./camera/capture.ts";
import { cameraPtz } from "./camera/ptz.ts";
import { canvas } from "./canvas/canvas.ts";
import type { Command, DeviceContext } from "./command.ts";
import { computerAct } from "./computer/computer.ts";
import { screenRecord } from "./screen/record.ts";
import { screenSnapshot } from "./screen/snapshot.ts";
import { notify } from "./system/notify.ts";

const DEVICES = [screenSnapshot, screenRecord, computerAct, notify, cameraCapture, cameraPtz, canvas];

/** The commands that need a desktop. Only an app that has one loads this file. */
export function deviceCommands(context: DeviceContext): Command[] {
  return DEVICES.flatMap((make) => make(context) ?? []);
}
