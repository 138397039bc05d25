import { cameraClip } from "./camera/clip.ts";
import { cameraList } from "./camera/list.ts";
import { ptzControl, ptzStatus } from "./camera/ptz.ts";
import { cameraSnap } from "./camera/snap.ts";
import { canvas } from "./canvas/canvas.ts";
import type { Command, DeviceContext } from "./command.ts";
import { computerAct } from "./computer/computer.ts";
import { screenRecord } from "./screen/record.ts";
import { screenSnapshot } from "./screen/snapshot.ts";
import { notify } from "./system/notify.ts";

const DEVICES = [
  screenSnapshot,
  screenRecord,
  computerAct,
  notify,
  cameraList,
  cameraSnap,
  cameraClip,
  ptzStatus,
  ptzControl,
  canvas,
];

/** The commands that need a desktop. Only an app that has one loads this file. */
export function deviceCommands(context: DeviceContext): Command[] {
  return DEVICES.flatMap((make) => make(context) ?? []);
}
