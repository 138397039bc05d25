import type { Offer } from "./command.ts";
import { FILE_OFFERS } from "./files/files.ts";
import { HOSTED_OFFERS } from "./hosted/hosted.ts";
import { NOTIFY } from "./system/notify-windowless.ts";

/** All that a node host may have the app perform. The screen, input and the camera are the app's own node's alone. */
export const FORWARDABLE: readonly Offer[] = [...FILE_OFFERS, NOTIFY, ...HOSTED_OFFERS];
