import { messageOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import type { Desktop } from "../desktop/desktop.ts";
import type { InputQueue } from "../desktop/input-queue.ts";
import type { Listener } from "../ipc/listener.ts";
import { FileWatcher } from "../state/files/watcher.ts";
import type { State } from "../state/state.ts";
import type { Pause } from "./pause.ts";

/** Hosts PeekabooBridge while the settings ask for it. A failure is logged, and tried again when they next change. */
export class AppBridge {
  private readonly watcher = new FileWatcher(() => void this.follow());
  private hosted: { path: string; listener: Listener } | undefined;
  private settled = Promise.resolve();
  private stopped = false;

  constructor(
    private readonly state: State,
    private readonly desktop: Desktop | undefined,
    private readonly inputQueue: InputQueue,
    private readonly pause: Pause,
  ) {}

  start(): Promise<void> {
    this.pause.onChange(() => void this.follow());
    this.watcher.add(this.state.settings.path);
    return this.follow();
  }

  stop(): Promise<void> {
    this.stopped = true;
    this.watcher.close();
    return this.follow();
  }

  private follow(): Promise<void> {
    this.settled = this.settled
      .then(() => this.apply())
      .catch((error: unknown) => {
        log.warn(`The bridge is off: ${messageOf(error)}`);
        return this.close();
      });
    return this.settled;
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
    this.hosted = { path, listener: await hostBridge({ path, admit, desktop, inputQueue, audit: state.audit }) };
    log.info(`The bridge listens on ${path}.`);
  }

  private async close(): Promise<void> {
    await this.hosted?.listener.stop();
    this.hosted = undefined;
  }
}
