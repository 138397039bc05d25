import type { Desktop } from "../../desktop/desktop.ts";
import { ElementFinder } from "../element-finder.ts";
import type { Operations } from "../operation.ts";
import type { SnapshotStore } from "../snapshots.ts";
import { appOperations } from "./apps.ts";
import { captureOperations } from "./capture.ts";
import { elementOperations } from "./elements.ts";
import { inputOperations } from "./input.ts";
import { snapshotOperations } from "./snapshots.ts";

/** Only what this desktop can do. */
export function desktopOperations({ screen, apps, input, elements }: Desktop, snapshots: SnapshotStore): Operations {
  const finder = elements && apps && new ElementFinder(elements, apps, snapshots);
  return {
    ...snapshotOperations(snapshots),
    ...(screen && captureOperations(screen, apps)),
    ...(apps && appOperations(apps)),
    ...(input && inputOperations(input, screen, finder)),
    ...(finder && elementOperations(finder, snapshots)),
  };
}
