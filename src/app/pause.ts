export { Pause } from "../state/pause.ts";
