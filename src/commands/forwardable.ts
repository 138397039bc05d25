import type { Offer } from "./command.ts";
import { HOSTED_OFFERS } from "./hosted/hosted.ts";

/** All that a node host may have the app perform. The screen, input and the camera are the app's own node's alone. */
export const FORWARDABLE: readonly Offer[] = [...HOSTED_OFFERS];
