import { installFilter, refuseTracing, setLockLimit } from "../../ffi/confinement.ts";
import { statusOf } from "../../process/linux-processes.ts";
import { killMarked, marked } from "../../process/marks.ts";
import { BACKGROUND_GRACE_MS, kill, repeatWhile } from "../../process/session.ts";
import type { Limits } from "../limits.ts";
import type { Inside } from "../runner/platform.ts";
import { Grants } from "./grants.ts";
import { ABI, restrictFiles } from "./landlock.ts";
import { filterFor, type Processor } from "./seccomp.ts";

export interface Orders {
  limits: Limits;
  mark: number;
  abi: number;
}

/** Confines this runner, which the keeper has started. */
export function confineSelf({ limits, mark, abi }: Orders): Inside {
  // Commands must not read our pipes, nor reach the runtime's other threads, to which not every limit applies.
  refuseTracing();
  setLockLimit(mark);
  const grants = new Grants(limits);
  restrictFiles(grants, limits.network, abi);
  installFilter(
    filterFor(process.arch as Processor, { network: limits.network, unixSockets: abi >= ABI.namedSockets }),
  );

  // Between commands our own children are the watchdog, and the readers of the output of the others.
  const background = (): number[] => marked(mark).filter((pid) => statusOf(pid)?.parent !== process.pid);
  return {
    isStale: () => grants.areStale(),
    hasBackground: () => background().length > 0,
    async endBackground() {
      for (const pid of background()) for (const signal of ["SIGTERM", "SIGCONT"] as const) kill(pid, signal);
      await repeatWhile(BACKGROUND_GRACE_MS, () => background().length > 0);
    },
    killAll: () => killMarked(mark),
  };
}
