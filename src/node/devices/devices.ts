import type { NodeCommand } from "../command.ts";
import { cameraCommands } from "./camera.ts";
import { canvasCommands } from "./canvas.ts";
import { computerCommands } from "./computer/computer.ts";
import type { DeviceContext } from "./context.ts";
import { notifyCommands } from "./notify.ts";
import { screenCommands } from "./screen.ts";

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
