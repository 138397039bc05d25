import { type Caller, Executor } from "../exec/executor.ts";
import type { Judge } from "../exec/judge.ts";
import type { RunPayload } from "../exec/outcome.ts";
import type { RunRequest } from "../policy/request.ts";
import { Pause } from "../state/pause.ts";
import { BusyLock } from "./busy-lock.ts";

/** Runs commands in the node host, under the same pause as the app. */
export class LocalExecutor extends Executor {
  private readonly pause: Pause;
  private readonly busy: BusyLock;

  constructor(judge: Judge) {
    const pause = new Pause(judge.state);
    super(judge, { unlessPaused: pause.guard });
    this.pause = pause;
    this.busy = new BusyLock(judge.state.profile);
    pause.onChange(() => void this.releaseOncePaused());
  }

  override async run(request: RunRequest, caller: Caller): Promise<RunPayload> {
    // Taken before the pause is read, and looked at by `pause` after that is stored, so one of the two sees the other.
    this.busy.take();
    try {
      return await this.pause.track(super.run(request, caller));
    } finally {
      void this.releaseOncePaused();
    }
  }

  override async stop(): Promise<void> {
    this.pause[Symbol.dispose]();
    await super.stop();
    this.busy.release();
  }

  private async releaseOncePaused(): Promise<void> {
    await this.pause.settled();
    if (this.pause.active) this.busy.release();
  }
}
