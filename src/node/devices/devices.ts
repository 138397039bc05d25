import type { NodeCommand } from "../command.ts";
import type { DeviceContext } from "./context.ts";

/** Every family of device commands. They are made once, and last as long as the app. */
export function deviceCommands(context: DeviceContext): NodeCommand[] {
  const families: ((context: DeviceContext) => NodeCommand[])[] = [];

  return families.flatMap((family) => family(context)).map((command) => ({ ...command, media: true }));
}
