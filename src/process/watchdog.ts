import { messageOf } from "../base/failure.ts";
import { log } from "../base/log.ts";

/**
 * "led" while the process that gave the session its id is alive or unreaped, "leaderless" afterwards.
 * The id of a "marked" one is no session's, but a mark (see marks.ts).
 */
export type SessionState = "led" | "leaderless" | "marked";

const RESTART_DELAY_MS = 100;
/** For our own binary as a helper. Without a home it would ask the user database, which can be slow or not know us. */
export const BARE_ENV = { HOME: "/" };

/**
 * Keeps lists of sessions and kills them when its input ends, which happens however we die.
 * If a process has the id of a leaderless session, the session has ended and the id was reused.
 * A shell can signal only the first group of each, so it leaves the others, and the marks, to the program in its arguments.
 */
const SCRIPT = `
trap '' HUP INT TERM
led=' ' leaderless=' ' marked=' '
while read -r state id; do
  case $led in *" $id "*) led="\${led%% $id *} \${led#* $id }" ;; esac
  case $leaderless in *" $id "*) leaderless="\${leaderless%% $id *} \${leaderless#* $id }" ;; esac
  case $marked in *" $id "*) marked="\${marked%% $id *} \${marked#* $id }" ;; esac
  case $state in led) led="$led$id " ;; leaderless) leaderless="$leaderless$id " ;; marked) marked="$marked$id " ;; esac
done
ids=$led
for id in $leaderless; do kill -s 0 "$id" || ids="$ids$id "; done
for id in $ids; do kill -s KILL -- "-$id"; done
[ "$ids$marked" = '  ' ] || [ $# = 0 ] || exec "$@" $ids $marked
`;

const sessions = new Map<number, SessionState>();
let watchdog: Bun.Subprocess<"pipe", "ignore", "ignore"> | undefined;
let isMarked = false;

/** For a process that bears a mark: the watchdog of whoever gave it ends all its children, so it needs none of its own. */
export function relyOnMark(): void {
  isMarked = true;
}

/** Call this before a spawn, so that a child which cannot be guarded is never started. */
export function ensureWatchdog(): void {
  if (watchdog || isMarked) return;
  const killer = Bun.isStandaloneExecutable ? [process.execPath, "kill-sessions", "--"] : [];
  watchdog = Bun.spawn(["/bin/sh", "-c", SCRIPT, "openclaw-watchdog", ...killer], {
    cwd: "/",
    env: BARE_ENV,
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
    onExit() {
      watchdog = undefined;
      restartSoon();
    },
  });
  watchdog.unref();
  for (const [id, state] of sessions) tell(state, id);
}

export function guardSession(id: number, state: SessionState): void {
  sessions.set(id, state);
  tell(state, id);
}

export function forgetSession(id: number): void {
  sessions.delete(id);
  tell("gone", id);
}

function restartSoon(): void {
  setTimeout(() => {
    try {
      if (sessions.size > 0) ensureWatchdog();
    } catch (error) {
      log.warn(`Cannot restart the watchdog of child processes: ${messageOf(error)}`);
      restartSoon();
    }
  }, RESTART_DELAY_MS).unref();
}

async function tell(state: SessionState | "gone", id: number): Promise<void> {
  try {
    await Promise.all([watchdog?.stdin.write(`${state} ${id}\n`), watchdog?.stdin.flush()]);
  } catch {
    // The watchdog has died. Its successor is told of every session.
  }
}
