import { messageOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import { Queue } from "../base/queue.ts";
import type { Oversight } from "../commands/effects.ts";
import type { Desktop } from "../desktop/desktop.ts";
import type { InputQueue } from "../desktop/input-queue.ts";
import { Keeper } from "../ipc/keeper.ts";
import type { Listener } from "../ipc/listener.ts";
import type { Pause } from "../state/pause.ts";
import type { State } from "../state/state.ts";

/** Hosts PeekabooBridge while the settings ask for it. A failure is logged, and tried again when they next change. */
export class AppBridge {
  private readonly changes = new Queue();
  private hosted: { path: string; listener: Listener; keeper: Keeper } | undefined;
  private stopWatching: (() => void) | undefined;
  private stopped = false;

  constructor(
    private readonly state: State,
    private readonly desktop: Desktop | undefined,
    private readonly inputQueue: InputQueue,
    private readonly pause: Pause,
    private readonly oversight: Oversight,
  ) {}

  start(): Promise<void> {
    this.pause.onChange(() => void this.follow());
    this.stopWatching = this.state.settings.onChange(() => void this.follow());
    return this.follow();
  }

  stop(): Promise<void> {
    this.stopped = true;
    this.stopWatching?.();
    return this.follow();
  }

  private follow(): Promise<void> {
    return this.changes.run(() =>
      this.apply().catch((error: unknown) => {
        log.warn(`The bridge is off: ${messageOf(error)}`);
        return this.close();
      }),
    );
  }

  private async apply(): Promise<void> {
    const { state, desktop, inputQueue } = this;
    const settings = this.stopped || this.pause.active ? undefined : state.settings.current();
    if (!settings?.["bridge.enabled"] || !settings["computer.enabled"]) return this.close();
    if (!desktop) throw new Error("The app has no desktop. Start it on a display, without --headless.");
    const [{ bridgeSocketPath }, { bridgeAdmission }, { hostBridge }] = await Promise.all([
      import("../bridge/protocol.ts"),
      import("../bridge/admission.ts"),
      import("../bridge/host.ts"),
    ]);
    const path = bridgeSocketPath(state.profile, settings);
    if (path === this.hosted?.path) return;
    await this.close();
    const admit = await bridgeAdmission(state.settings.current, state.profile.home);
    const listener = await hostBridge({ path, admit, desktop, inputQueue, ...this.oversight });
    this.hosted = { path, listener, keeper: new Keeper([listener], state.profile.home) };
    log.info(`The bridge listens on ${path}.`);
  }

  private async close(): Promise<void> {
    this.hosted?.keeper[Symbol.dispose]();
    await this.hosted?.listener.stop();
    this.hosted = undefined;
  }
}
