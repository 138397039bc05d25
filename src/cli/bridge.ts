import { click, hotkey, type } from "./bridge-input.ts";
import { apps, capture, see, windows } from "./bridge-look.ts";
import { status } from "./bridge-status.ts";
import type { Group } from "./command.ts";

export default {
  description: "Capture and operate the desktop through a PeekabooBridge host",
  commands: { status, capture, see, click, type, hotkey, windows, apps },
  fallback: "status",
} satisfies Group;
