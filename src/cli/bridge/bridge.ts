import type { Group } from "../grammar/command.ts";
import { click, hotkey, type } from "./input.ts";
import { apps, capture, see, windows } from "./look.ts";
import { status } from "./status.ts";

export default {
  description: "Capture and operate the desktop through a PeekabooBridge host",
  commands: { status, capture, see, click, type, hotkey, windows, apps },
  fallback: "status",
} satisfies Group;
