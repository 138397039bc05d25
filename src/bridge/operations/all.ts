import type { Desktop } from "../../desktop/desktop.ts";
import type { Operations } from "../operation.ts";
import { appOperations } from "./apps.ts";
import { captureOperations } from "./capture.ts";

/** Only what this desktop can do. */
export function desktopOperations({ screen, apps }: Desktop): Operations {
  return { ...(screen && captureOperations(screen, apps)), ...(apps && appOperations(apps)) };
}
