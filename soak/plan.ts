import {
  ACTIONS,
  blackhole,
  clockSteps,
  type Fault,
  fullDisk,
  lockedDatabases,
  PARTS,
  processFault,
  stalledLink,
} from "./faults.ts";
import { CAN_MOUNT, type Options } from "./options.ts";
import { Random } from "./random.ts";

/** The faults of one run. A Gateway's start and two heartbeats are slow, so the short form has one and none. */
export function plan({ seed, short }: Pick<Options, "seed" | "short">): Fault[] {
  const random = new Random(seed, "plan");
  const surroundings = [stalledLink, ...lockedDatabases, ...(CAN_MOUNT ? [fullDisk] : []), ...clockSteps];
  if (short) {
    const others = PARTS.filter((part) => part !== "Gateway");
    return [
      processFault("kill", random.shuffled(others)),
      processFault("restart", random.shuffled(others)),
      processFault("freeze", random.shuffled(PARTS)),
      ...surroundings,
      processFault("kill", ["Gateway"]),
    ];
  }
  const alone = ACTIONS.flatMap((action) => PARTS.map((part) => processFault(action, [part])));
  const together = ACTIONS.flatMap((action) => orders(PARTS).map((order) => processFault(action, order)));
  return [...surroundings, blackhole, ...random.shuffled(alone), ...random.shuffled(together)];
}

function orders<T>(items: readonly T[]): T[][] {
  if (items.length === 0) return [[]];
  return items.flatMap((first, index) => orders(items.toSpliced(index, 1)).map((rest) => [first, ...rest]));
}
