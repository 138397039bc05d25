import { constants } from "node:os";
import { isIgnored } from "../ffi/libc.ts";

/** The signals that tell us to stop. Under `nohup` a hang-up is not one. Ask before handling any of them. */
export function stopSignalNames(): ("SIGINT" | "SIGTERM" | "SIGHUP")[] {
  return isIgnored(constants.signals.SIGHUP) ? ["SIGINT", "SIGTERM"] : ["SIGINT", "SIGTERM", "SIGHUP"];
}
