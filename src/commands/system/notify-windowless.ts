import { searchPathOf } from "../../state/search-path.ts";
import type { State } from "../../state/state.ts";
import { type Command, lazyCommand, type Offer } from "../command.ts";

export const NOTIFY: Offer = { name: "system.notify", effect: "notifies" };

/** On Linux a notification goes over the session's bus, and needs no display. A Mac lets only the app show one. */
export function canNotifyWithoutWindow(state: State): boolean {
  try {
    return process.platform === "linux" && Bun.which("notify-send", { PATH: searchPathOf(state) }) !== null;
  } catch {
    // Broken settings are reported where they are followed.
    return false;
  }
}

/** For a process that has no desktop. */
export function notifyWithoutWindow(state: State): Command[] {
  const load = async (): Promise<Command[]> => {
    const [{ notifyBy }, { linuxNotifications }, { inheritedEnvironment }] = await Promise.all([
      import("./notify.ts"),
      import("../../desktop/linux/notifications.ts"),
      import("../../policy/environment.ts"),
    ]);
    const env = { ...inheritedEnvironment(state.env), PATH: searchPathOf(state) };
    return [notifyBy(linuxNotifications({ profile: state.profile, env, settings: state.settings.current }))];
  };
  return [lazyCommand({ ...NOTIFY, unsupported: !canNotifyWithoutWindow(state) }, load)];
}
