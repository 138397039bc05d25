import * as z from "zod/mini";
import { type Command, command, type DeviceContext } from "../command.ts";
import { camerasOf } from "./access.ts";

export const cameraList = ({ desktop }: DeviceContext): Command =>
  command({
    name: "camera.list",
    effect: "uses-camera",
    schema: z.object({}),
    unsupported: !desktop.cameras,
    run: async (_params, { signal }) => ({ devices: await camerasOf(desktop).list(signal) }),
  });
