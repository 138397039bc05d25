// The owner sees an agent at the screen, and can stop it with one key.
import { messageOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import { Queue } from "../base/queue.ts";
import type { Desktop } from "../desktop/desktop.ts";
import { type InputQueue, warnStillHeld } from "../desktop/input-queue.ts";
import { Refusal } from "../policy/refusal.ts";
import type { Pause } from "../state/pause.ts";

/** Long enough to be read, and to bridge the gaps between an agent's actions. */
const LINGER_MS = 3000;
/** Well within the shortest time after which a display can be set to sleep. */
const WAKE_EVERY_MS = 20_000;

/** Keeps the indicator up and the displays awake while any call uses the screen, and a little longer. */
export class ScreenUse implements AsyncDisposable {
  private readonly changes = new Queue();
  private users = 0;
  private shown = false;
  private lingering: Timer | undefined;
  private waking: Timer | undefined;

  constructor(private readonly desktop: Pick<Desktop, "indicator" | "hotkeys" | "screen">) {}

  readonly begin = (): Disposable => {
    clearTimeout(this.lingering);
    this.users++;
    void this.show(true);
    return {
      [Symbol.dispose]: () => {
        if (--this.users === 0) this.lingering = setTimeout(() => this.show(false), LINGER_MS).unref();
      },
    };
  };

  [Symbol.asyncDispose](): Promise<void> {
    clearTimeout(this.lingering);
    return this.show(false);
  }

  /** A locked screen refuses the agent, so it may sleep. */
  private readonly keepAwake = async (): Promise<void> => {
    const { screen } = this.desktop;
    try {
      if ((await screen?.lockState()) !== "locked") await screen?.keepAwake();
    } catch (error) {
      log.debug(`The display was not kept awake: ${messageOf(error)}`);
    }
  };

  private async show(wanted: boolean): Promise<void> {
    if (wanted === this.shown) return;
    this.shown = wanted;
    clearInterval(this.waking);
    if (wanted) {
      this.waking = setInterval(this.keepAwake, WAKE_EVERY_MS).unref();
      void this.keepAwake();
    }
    const { indicator, hotkeys } = this.desktop;
    const text = `OpenClaw is using this screen.${hotkeys ? ` ${hotkeys.nameOf("pause")} pauses it.` : ""}`;
    await this.changes
      .run(async () => (wanted ? indicator?.show(text) : indicator?.hide()))
      .catch((error: unknown) => log.warn(`The indicator failed: ${messageOf(error)}`));
  }
}

/** The key never resumes, since an agent can press it too. Any pause lets go of what is held. Returns the function that stops it. */
export function watchPauseKey(desktop: Desktop | undefined, pause: Pause, inputQueue: InputQueue): () => void {
  pause.onChange(() => {
    if (pause.active) inputQueue.release(new Refusal("paused")).catch(warnStillHeld);
  });
  return desktop?.hotkeys?.watch("pause", () => pause.set(true)) ?? (() => {});
}
