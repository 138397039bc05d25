// The windows, as the service's thread sees them.
import { Failure, messageOf } from "../../../base/failure.ts";
import { log } from "../../../base/log.ts";
import {
  type Canvas,
  CLICK_GUARD_MS,
  type Dialogs,
  HOTKEYS,
  type Hotkeys,
  type MenuBar,
  type Notice,
} from "../../desktop.ts";
import { timeLeft } from "../../time-left.ts";
import type { MainThread } from "../threads/main-thread.ts";
import type { MainEvents } from "./events.ts";
import type { PromptWindow } from "./prompt-window.ts";

const TOAST_MS = 6000;

const warnOf = (what: string) => (error: unknown) => log.warn(`${what}: ${messageOf(error)}`);

/** One watcher for each key at a time. */
export function macosHotkeys(main: MainThread): Hotkeys {
  const nameOf: Hotkeys["nameOf"] = (key) => `Control-Option-Shift-${HOTKEYS[key].toUpperCase()}`;
  return {
    nameOf,
    watch(key, pressed) {
      const stopListening = main.on("hotkey", (event) => event.key === key && pressed());
      main.run("registerHotkey", key).catch(warnOf(`${nameOf(key)} does not work`));
      return () => {
        stopListening();
        main.run("unregisterHotkey", key).catch(warnOf(`Could not give up ${nameOf(key)}`));
      };
    },
  };
}

export function macosDialogs(main: MainThread): Dialogs {
  const hotkeys = macosHotkeys(main);

  async function show(dialog: PromptWindow, signal: AbortSignal): Promise<MainEvents["answered"]> {
    const id = crypto.randomUUID();
    const { closesAtMs, unexpected } = dialog;
    const failed = warnOf("Could not update a prompt");
    await using held = new AsyncDisposableStack();
    held.defer(() => main.run("closeDialog", id));
    const open = async (): Promise<void> => {
      const hint = unexpected ? `${hotkeys.nameOf("answer")} brings the keyboard here.` : undefined;
      const opened = main.run("openDialog", id, { ...dialog, hint });
      held.adopt(
        setTimeout(() => main.run("armDialog", id).catch(failed), CLICK_GUARD_MS),
        clearTimeout,
      );
      held.defer(hotkeys.watch("answer", () => main.run("focusDialog", id).catch(failed)));
      if (closesAtMs === undefined) return opened;
      const tick = (): Promise<void> => main.run("showCountdown", id, `${timeLeft(closesAtMs)} left`).catch(failed);
      held.adopt(setInterval(tick, 1000), clearInterval);
      await Promise.all([opened, tick()]);
    };
    return await eventAfter(open, main, "answered", (event) => event.dialog === id, signal);
  }

  return {
    countsDown: true,
    ask: async (dialog, signal) => (await show(dialog, signal)).button,
    async askText(dialog, signal) {
      const { button, typed } = await show({ ...dialog, takesText: true }, signal);
      return button === 0 ? typed : undefined;
    },
  };
}

export function macosCanvas(main: MainThread, held: AsyncDisposableStack): Canvas {
  held.defer(() => main.run("closeCanvas"));
  return {
    async show({ url, placement, ...view }, signal) {
      if (!url) return main.run("showCanvas", undefined, placement);
      if (view.tlsFingerprint && !view.tlsCertificate)
        throw new Failure("pin_unavailable", "The page was not loaded: its pinned certificate is not at hand.");
      const id = crypto.randomUUID();
      const load = () => main.run("loadPage", id, { ...view, url });
      try {
        const { problem } = await eventAfter(load, main, "loaded", (event) => event.page === id, signal);
        if (problem) throw new Failure("page_failed", `The page did not load (${problem}).`);
      } catch (error) {
        await main.run("dropPage", id);
        throw error;
      }
      await main.run("showCanvas", id, placement);
    },
    hide: () => main.run("hideCanvas"),
  };
}

export function macosOverlay(main: MainThread, held: AsyncDisposableStack): (notice: Notice) => Promise<void> {
  let timer: Timer | undefined;
  const hide = (): Promise<void> => {
    clearTimeout(timer);
    return main.run("hideToast").catch((error) => log.warn(`Could not hide a toast: ${messageOf(error)}`));
  };
  held.defer(hide);
  return (notice) => {
    clearTimeout(timer);
    timer = setTimeout(hide, TOAST_MS);
    return main.run("showToast", notice);
  };
}

export function macosMenuBar(main: MainThread, held: AsyncDisposableStack): MenuBar {
  held.defer(() => main.run("removeMenu"));
  return {
    show: (menu) => main.run("showMenu", menu),
    watch: (used) => main.on("menu", ({ action }) => used(action)),
  };
}

async function eventAfter<Name extends keyof MainEvents>(
  start: () => Promise<void>,
  main: MainThread,
  name: Name,
  isOurs: (event: MainEvents[Name]) => boolean,
  signal: AbortSignal,
): Promise<MainEvents[Name]> {
  signal.throwIfAborted();
  const { promise, resolve, reject } = Promise.withResolvers<MainEvents[Name]>();
  const abort = (): void => reject(signal.reason);
  using listening = new DisposableStack();
  listening.defer(main.on(name, (event) => isOurs(event) && resolve(event)));
  listening.defer(() => signal.removeEventListener("abort", abort));
  signal.addEventListener("abort", abort);
  return (await Promise.all([promise, start()]))[0];
}
