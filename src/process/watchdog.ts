import { messageOf } from "../base/failure.ts";
import { log } from "../base/log.ts";

/** "led" while the process that gave the group its id is alive or unreaped, "leaderless" afterwards. */
export type GroupState = "led" | "leaderless";

const RESTART_DELAY_MS = 100;

/**
 * Keeps two lists of process groups and kills them when its input ends, which happens however we die.
 * If a process has the id of a leaderless group, the group has ended and the id was reused.
 */
const SCRIPT = `
trap '' HUP INT TERM
led=' ' leaderless=' '
while read -r state id; do
  case $led in *" $id "*) led="\${led%% $id *} \${led#* $id }" ;; esac
  case $leaderless in *" $id "*) leaderless="\${leaderless%% $id *} \${leaderless#* $id }" ;; esac
  case $state in led) led="$led$id " ;; leaderless) leaderless="$leaderless$id " ;; esac
done
for id in $led; do kill -s KILL -- "-$id"; done
for id in $leaderless; do kill -s 0 "$id" || kill -s KILL -- "-$id"; done
`;

const groups = new Map<number, GroupState>();
let watchdog: Bun.Subprocess<"pipe", "ignore", "ignore"> | undefined;

/** Call this before a spawn, so that a child which cannot be guarded is never started. */
export function ensureWatchdog(): void {
  if (watchdog) return;
  watchdog = Bun.spawn(["/bin/sh", "-c", SCRIPT, "openclaw-watchdog"], {
    cwd: "/",
    env: {},
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
    onExit() {
      watchdog = undefined;
      restartSoon();
    },
  });
  watchdog.unref();
  for (const [id, state] of groups) tell(state, id);
}

export function guardGroup(id: number, state: GroupState): void {
  groups.set(id, state);
  tell(state, id);
}

export function forgetGroup(id: number): void {
  groups.delete(id);
  tell("gone", id);
}

function restartSoon(): void {
  setTimeout(() => {
    try {
      if (groups.size > 0) ensureWatchdog();
    } catch (error) {
      log.warn(`Cannot restart the watchdog of child processes: ${messageOf(error)}`);
      restartSoon();
    }
  }, RESTART_DELAY_MS).unref();
}

async function tell(state: GroupState | "gone", id: number): Promise<void> {
  try {
    await Promise.all([watchdog?.stdin.write(`${state} ${id}\n`), watchdog?.stdin.flush()]);
  } catch {
    // The watchdog has died. Its successor is told of every group.
  }
}
