// X itself knows nothing of locking. The lockers of GNOME, KDE, Xfce, MATE and Cinnamon report on the session bus.
import type { MessageBus } from "dbus-native";
import { Queue } from "../../base/queue.ts";
import type { Environment } from "../../state/profile.ts";
import type { LockState, Screen } from "../desktop.ts";
import { askBus, closeBus, connectBus } from "./dbus.ts";

const LOCKERS = ["gnome", "freedesktop", "xfce", "mate", "cinnamon"].map((desktop) => `org.${desktop}.ScreenSaver`);
/** D-Bus's number for that type of message. */
const SIGNAL = 4;
/** A locker's own signal, and its start or end. */
const CHANGES = ["member=ActiveChanged", ...LOCKERS.map((name) => `member=NameOwnerChanged,arg0=${name}`)];

/** Undefined when the bus or a locker did not answer, which a later try may cure. */
async function askLockers(bus: MessageBus): Promise<LockState | undefined> {
  const running = await bus.listNames();
  // Only those that run: a call to any other would start it.
  const lockers = LOCKERS.filter((name) => running.includes(name));
  if (lockers.length === 0) return "unknown";
  const isActive = async (name: string): Promise<unknown> =>
    bus.invoke({ destination: name, path: `/${name.replaceAll(".", "/")}`, interface: name, member: "GetActive" });
  const answers = await Promise.all(lockers.map((name) => isActive(name).catch(unanswered)));
  if (answers.includes(true)) return "locked";
  return answers.includes(false) ? "unlocked" : undefined;
}

function unanswered(): undefined {}

export function screenLock({
  DBUS_SESSION_BUS_ADDRESS: address,
}: Environment): Pick<Screen, "lockState" | "watchLock"> {
  /** Each running watch's latest answer, which spares every capture and click a question. */
  const latest = new Map<MessageBus, Promise<LockState | undefined>>();

  async function follow(bus: MessageBus, report: (state: LockState) => void): Promise<void> {
    const questions = new Queue();
    let waiting = false;
    const ask = (): void => {
      if (waiting || bus.connection.stream.destroyed) return;
      waiting = true;
      const answer = questions.run(() => {
        waiting = false;
        return askLockers(bus).catch(unanswered);
      });
      latest.set(bus, answer);
      void answer.then((state) => report(state ?? "unknown"));
    };
    bus.connection.on("close", () => latest.delete(bus));
    await Promise.all(CHANGES.map((rule) => bus.addMatch(`type=signal,${rule}`)));
    // Any program may send the signal, so it is only the cue to ask.
    bus.connection.on("message", ({ type }) => type === SIGNAL && ask());
    ask();
  }

  return {
    lockState: async () =>
      (await latest.values().next().value) ?? (await askBus(address, askLockers).catch(unanswered)) ?? "unknown",
    watchLock(changed) {
      let last: LockState = "unknown";
      let stopped = false;
      const report = (state: LockState): void => {
        if (state !== last && !stopped) changed(state);
        last = state;
      };
      const connecting = connectBus(address);
      connecting.then((bus) => follow(bus, report)).catch(unanswered);
      return () => {
        stopped = true;
        connecting.then(closeBus, unanswered);
      };
    },
  };
}
