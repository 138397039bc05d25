import { codeOf } from "../base/failure.ts";
import { allProcesses } from "./linux-processes.ts";
import { forgetGroup, guardGroup } from "./watchdog.ts";

/** No event tells that a group has emptied, so we look: often while ending it, seldom while it is left to run. */
const FIRST_CHECK_MS = 2;
const SLOWEST_CHECK_MS = 64;
const BACKGROUND_CHECK_MS = 1000;

/** A process stuck in the kernel outlasts even SIGKILL. */
const KILL_WAIT_MS = 1000;

/** A child's process group, guarded by the watchdog until it is seen empty and never signalled after that. */
export class ProcessGroup {
  #state: "led" | "leaderless" | "gone" = "led";
  #backgroundCheck: Timer | undefined;
  #ending: Promise<void> | undefined;

  constructor(readonly id: number) {
    guardGroup(id, "led");
  }

  leaderExited(): void {
    this.#state = "leaderless";
    if (!this.#isAlive()) return;
    guardGroup(this.id, "leaderless");
    this.#backgroundCheck = setInterval(() => this.#isAlive(), BACKGROUND_CHECK_MS).unref();
  }

  end(graceMs: number): Promise<void> {
    this.#ending ??= this.#escalate(graceMs);
    return this.#ending;
  }

  async #escalate(graceMs: number): Promise<void> {
    this.#signal("SIGTERM");
    // A stopped process acts on SIGTERM only once it runs again.
    this.#signal("SIGCONT");
    await this.#waitUntilGone(graceMs);
    this.#signal("SIGKILL");
    await this.#waitUntilGone(KILL_WAIT_MS);
  }

  async #waitUntilGone(limitMs: number): Promise<void> {
    const deadline = performance.now() + limitMs;
    for (let pauseMs = FIRST_CHECK_MS; this.#isAlive() && performance.now() < deadline; pauseMs *= 2) {
      if (this.#state === "leaderless" && holdsOnlyZombies(this.id)) return;
      await Bun.sleep(Math.min(pauseMs, SLOWEST_CHECK_MS));
    }
  }

  #signal(signal: NodeJS.Signals): void {
    if (this.#isAlive()) kill(-this.id, signal);
  }

  #isAlive(): boolean {
    // The kernel reuses the leader's id only after the group has emptied.
    if (this.#state === "leaderless" && (kill(-this.id, 0) !== "sent" || kill(this.id, 0) !== "missing")) {
      this.#state = "gone";
      clearInterval(this.#backgroundCheck);
      forgetGroup(this.id);
    }
    return this.#state !== "gone";
  }
}

/** Linux counts zombies as members, and a container's init may reap them late or never. */
function holdsOnlyZombies(groupId: number): boolean {
  if (process.platform !== "linux") return false;
  try {
    return allProcesses().every(({ group, zombie }) => zombie || group !== groupId);
  } catch {
    // Being out of descriptors must not stop us from reaching SIGKILL.
    return false;
  }
}

function kill(target: number, signal: NodeJS.Signals | 0): "sent" | "missing" | "refused" {
  try {
    process.kill(target, signal);
    return "sent";
  } catch (error) {
    return codeOf(error) === "ESRCH" ? "missing" : "refused";
  }
}
