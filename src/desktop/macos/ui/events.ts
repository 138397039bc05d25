import type { Hotkey } from "../../desktop.ts";

/** What the main thread tells the service unasked. */
export interface MainEvents {
  answered: { dialog: string; button: number; typed?: string };
  hotkey: { key: Hotkey };
  loaded: { page: string; problem?: string };
  menu: { action?: string };
}

export type Emit = <Name extends keyof MainEvents>(name: Name, event: MainEvents[Name]) => void;
