import { cameraCommands } from "./camera/camera.ts";
import { canvasCommands } from "./canvas/canvas.ts";
import type { NodeCommand } from "./command.ts";
import { computerCommands } from "./computer/computer.ts";
import type { DeviceContext } from "./context.ts";
import { screenCommands } from "./screen/screen.ts";
import { notifyCommands } from "./system/notify.ts";

/** Every family of device commands. They are made once, and last as long as the app. */
export function deviceCommands(context: DeviceContext): NodeCommand[] {
  const families: ((context: DeviceContext) => NodeCommand[])[] = [
    screenCommands,
    computerCommands,
    notifyCommands,
    cameraCommands,
    canvasCommands,
  ];

  return families.flatMap((family) => family(context)).map((command) => ({ ...command, media: true }));
}
