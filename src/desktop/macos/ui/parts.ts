// The windows, as the service's thread sees them.
import { Failure, messageOf } from "../../../base/failure.ts";
import { log } from "../../../base/log.ts";
import type { Canvas, Dialogs, MenuBar, Notice } from "../../desktop.ts";
import { timeLeft } from "../../time-left.ts";
import type { MainThread } from "../threads/main-thread.ts";
import type { MainEvents } from "./events.ts";

const TOAST_MS = 6000;

export function macosDialogs(main: MainThread): Dialogs {
  return {
    countsDown: true,
    async ask(dialog, signal) {
      const id = crypto.randomUUID();
      const { closesAtMs } = dialog;
      let ticking: Timer | undefined;
      const open = async (): Promise<void> => {
        const opened = main.run("openDialog", id, dialog);
        if (closesAtMs === undefined) return opened;
        const tick = (): Promise<void> =>
          main
            .run("showCountdown", id, `${timeLeft(closesAtMs)} left`)
            .catch((error) => log.warn(`Could not show the time left: ${messageOf(error)}`));
        ticking = setInterval(tick, 1000);
        await Promise.all([opened, tick()]);
      };
      try {
        return (await eventAfter(open, main, "answered", (event) => event.dialog === id, signal)).button;
      } finally {
        clearInterval(ticking);
        await main.run("closeDialog", id);
      }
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
