import type { Command } from "../commands/command.ts";
import type { Oversight } from "../commands/effects.ts";
import { fileCommands } from "../commands/files/files.ts";
import { type Hosted, hostConfigured } from "../commands/hosted/hosted.ts";
import { notifyWithoutWindow } from "../commands/system/notify-windowless.ts";
import { inProcess, systemCommands } from "../commands/system/system.ts";
import { type Caller, Executor } from "../exec/executor.ts";
import type { Judge } from "../exec/judge.ts";
import type { RunPayload } from "../exec/outcome.ts";
import type { RunRequest } from "../policy/request.ts";
import { Pause } from "../state/pause.ts";
import { BusyLock } from "./busy-lock.ts";

/** Runs commands in the node host, under the same pause as the app. */
export class LocalExecutor extends Executor {
  /** For the commands that the table oversees. */
  readonly oversight: Pick<Oversight, "unlessPaused" | "track">;
  private readonly pause: Pause;
  private readonly busy: BusyLock;
  private readonly hosted: Hosted;

  constructor(judge: Judge) {
    const { state } = judge;
    const pause = new Pause(state);
    super(judge, { unlessPaused: pause.guard });
    this.oversight = { unlessPaused: pause.guard, track: (work) => this.track(work) };
    this.pause = pause;
    this.busy = new BusyLock(state.profile);
    this.hosted = hostConfigured({ state, judge, pause });
    pause.onChange(() => void this.releaseOncePaused());
  }

  commands(): Command[] {
    const { judge } = this;
    const context = { state: judge.state, judge, executor: this };
    return [
      ...systemCommands(judge, inProcess(this)),
      ...fileCommands(context),
      ...notifyWithoutWindow(judge.state),
      ...this.hosted.commands,
    ];
  }

  override run(request: RunRequest, caller: Caller): Promise<RunPayload> {
    return this.track(() => super.run(request, caller));
  }

  override async stop(): Promise<void> {
    this.pause[Symbol.dispose]();
    await Promise.all([super.stop(), this.hosted.stop()]);
    this.busy.release();
  }

  private async track<T>(work: () => Promise<T>): Promise<T> {
    // Taken before the pause is read, and looked at by `pause` after that is stored, so one of the two sees the other.
    this.busy.take();
    try {
      return await this.pause.track(work());
    } finally {
      void this.releaseOncePaused();
    }
  }

  private async releaseOncePaused(): Promise<void> {
    await this.pause.settled();
    if (this.pause.active) this.busy.release();
  }
}
