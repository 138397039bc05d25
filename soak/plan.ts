import {
  ACTIONS,
  blackhole,
  clockSteps,
  type Fault,
  fullDisk,
  lockedDatabases,
  PARTS,
  type Part,
  processFault,
  sandboxFault,
  stalledLink,
  together,
  undoUnderLoad,
} from "./faults.ts";
import { CAN_MOUNT, type Options } from "./options.ts";
import { Random } from "./random.ts";

const WITHOUT_GATEWAY = PARTS.filter((part) => part !== "Gateway");

/** The faults of one run. */
export function plan({ seed, short, requests }: Pick<Options, "seed" | "short" | "requests">): Fault[] {
  const random = new Random(seed, "plan");
  const surroundings = [...lockedDatabases, ...(CAN_MOUNT ? [fullDisk] : []), ...clockSteps];
  const killedRunner = sandboxFault("kill", "runner");
  // A Gateway's start and two heartbeats are slow, so the short form has one and none.
  if (short)
    return [
      processFault("kill", random.shuffled(WITHOUT_GATEWAY)),
      processFault("restart", random.shuffled(WITHOUT_GATEWAY)),
      processFault("freeze", random.shuffled(PARTS)),
      together(stalledLink, killedRunner, undoUnderLoad),
      ...surroundings,
      processFault("kill", ["Gateway"]),
    ];
  // A stand-in is no process, and sends no heartbeats.
  const parts: readonly Part[] = requests ? WITHOUT_GATEWAY : PARTS;
  const alone = (action: (typeof ACTIONS)[number]): Fault[] => parts.map((part) => processFault(action, [part]));
  const several = ACTIONS.flatMap((action) => orders(parts).map((order) => processFault(action, order)));
  const sandbox = [killedRunner, sandboxFault("freeze", "runner"), sandboxFault("kill", "keeper"), undoUnderLoad];
  return [
    // These come first, so that a run of few rounds has them.
    killedRunner,
    ...alone("kill"),
    undoUnderLoad,
    stalledLink,
    ...surroundings,
    ...(requests ? [] : [blackhole]),
    ...random.shuffled([...sandbox, ...alone("freeze"), ...alone("restart"), ...several]),
  ];
}

function orders<T>(items: readonly T[]): T[][] {
  if (items.length === 0) return [[]];
  return items.flatMap((first, index) => orders(items.toSpliced(index, 1)).map((rest) => [first, ...rest]));
}
