import { installFilter, refuseTracing, setLockLimit } from "../../ffi/confinement.ts";
import { statusOf } from "../../process/linux-processes.ts";
import { killMarked, marked } from "../../process/marks.ts";
import { BACKGROUND_GRACE_MS, kill, repeatWhile } from "../../process/session.ts";
import { relyOnMark } from "../../process/watchdog.ts";
import type { Inside } from "../runner/platform.ts";
import { type Granted, restrictFiles } from "./landlock.ts";

/** The app works these out while the runner loads. */
export interface Orders extends Granted {
  network: boolean;
  filterBase64: string;
  mark: number;
  abi: number;
}

/** Confines this runner, which the keeper has started. */
export function confineSelf({ network, filterBase64, mark, abi, ...granted }: Orders): Inside {
  // Commands must not read our pipes, nor reach the runtime's other threads, to which not every limit applies.
  refuseTracing();
  setLockLimit(mark);
  relyOnMark();
  restrictFiles(granted, network, abi);
  installFilter(Uint8Array.fromBase64(filterBase64));

  // Between commands our own children are the readers of the output of the others.
  const background = (): number[] => marked(mark).filter((pid) => statusOf(pid)?.parent !== process.pid);
  return {
    hasBackground: () => background().length > 0,
    async endBackground() {
      for (const pid of background()) for (const signal of ["SIGTERM", "SIGCONT"] as const) kill(pid, signal);
      await repeatWhile(BACKGROUND_GRACE_MS, () => background().length > 0);
    },
    killAll: () => killMarked(mark),
  };
}
