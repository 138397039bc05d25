import type { MessageBus } from "dbus-native";
import { messageOf } from "../../../base/failure.ts";
import { log } from "../../../base/log.ts";
import type { MenuBar } from "../../desktop.ts";
import { closeBus, connectBus } from "../dbus.ts";
import type { TrayItem } from "./item.ts";

const WATCHER = "org.kde.StatusNotifierWatcher";

/** Calls back when the session first has a tray, and registers with each one that follows. Returns the function that stops it. */
export function watchForTray(address: string, appeared: (bar: MenuBar) => void): () => void {
  let item: Promise<TrayItem> | undefined;

  async function register(bus: MessageBus): Promise<void> {
    // A call to a watcher that is not running would start one.
    if (!(await bus.nameHasOwner(WATCHER))) return;
    item ??= import("./item.ts").then(({ TrayItem }) => {
      const made = new TrayItem(bus);
      if (!bus.connection.stream.destroyed) appeared(made);
      return made;
    });
    await (await item).filled;
    const watcher = { destination: WATCHER, path: "/StatusNotifierWatcher", interface: WATCHER };
    await bus.invoke({ ...watcher, member: "RegisterStatusNotifierItem", signature: "s", body: [bus.name] });
  }

  async function follow(bus: MessageBus): Promise<void> {
    const attempt = (): Promise<void> =>
      register(bus).catch((error: unknown) => {
        if (!bus.connection.stream.destroyed) log.warn(`The tray did not take the menu: ${messageOf(error)}`);
      });
    bus.connection.on("message", ({ member }) => member === "NameOwnerChanged" && attempt());
    await bus.addMatch(`type=signal,sender=org.freedesktop.DBus,member=NameOwnerChanged,arg0=${WATCHER}`);
    await attempt();
  }

  const connecting = connectBus(address);
  connecting.then(follow).catch((error: unknown) => log.debug(`There is no tray: ${messageOf(error)}`));
  return () => void connecting.then(closeBus, () => {});
}
