import { expect, test } from "bun:test";
import { spawnSupervised } from "../../src/process/supervisor.ts";
import { childrenOf, firstLine, isRunning, SRC, spawnScript } from "../support/processes.ts";
import { waitFor } from "../support/wait.ts";

const env = { PATH: process.env.PATH };
const shell = (script, options = {}) =>
  spawnSupervised(["sh", "-c", script], { env, stdout: "pipe", graceMs: 50, ...options });
const ended = (pid) => waitFor(`process ${pid} to end`, () => !isRunning(pid));

test("a child gets its input, only the given environment, and its argv0", async () => {
  const child = shell('read line; echo "$0 $line $ONLY $HOME"; exit 3', {
    stdin: "pipe",
    argv0: "named",
    env: { ...env, ONLY: "this" },
  });
  child.stdin.write("input\n");
  child.stdin.end();
  expect(await child.stdout.text()).toBe("named input this \n");
  expect(await child.exited).toEqual({ exitCode: 3, signal: null });
});

test("stop lets a child tidy up, even one that was suspended", async () => {
  const child = shell("trap 'exit 7' TERM; echo ready; sleep 100 & wait", { graceMs: 20_000 });
  await firstLine(child.stdout);
  process.kill(child.pid, "SIGSTOP");
  void child.stop();
  expect(await child.exited).toEqual({ exitCode: 7, signal: null });
});

test("stop kills a member that ignores SIGTERM and outlives the leader", async () => {
  const child = shell(`sh -c 'trap "" TERM; echo $$; exec sleep 100' & wait`, { keepBackground: true });
  const member = Number(await firstLine(child.stdout));
  await child.stop();
  expect(await child.exited).toEqual({ exitCode: null, signal: "SIGTERM" });
  expect(isRunning(member)).toBe(false);
});

test("an abort kills a leader that ignores SIGTERM, and an aborted signal starts nothing", async () => {
  const aborter = new AbortController();
  const child = shell("trap '' TERM; echo ready; sleep 100", { signal: aborter.signal });
  await firstLine(child.stdout);
  aborter.abort(new Error("enough"));
  expect(await child.exited).toEqual({ exitCode: null, signal: "SIGKILL" });
  expect(() => shell("true", { signal: aborter.signal })).toThrow("enough");
});

test("the group ends with its leader, unless the background is kept", async () => {
  const kept = shell("sleep 100 & echo $!", { keepBackground: true });
  const keptPid = Number(await firstLine(kept.stdout));
  await kept.exited;
  await ended(Number(await firstLine(shell("sleep 100 & echo $!").stdout)));
  expect(isRunning(keptPid)).toBe(true);
  await kept.stop();
  expect(isRunning(keptPid)).toBe(false);
});

test.each([false, true])("a killed parent leaves no children (watchdog killed first: %p)", async (killWatchdog) => {
  await using parent = spawnScript(`
    import { spawnSupervised } from "${SRC}/process/supervisor.ts";
    import { firstLine } from "${SRC}/../test/support/processes.ts";
    const options = { env: process.env, stdout: "pipe", keepBackground: true };
    const led = spawnSupervised(["sh", "-c", "trap '' TERM; sleep 100 & echo $$ $!; wait"], options);
    const leaderless = spawnSupervised(["sh", "-c", "sleep 100 & echo $!"], options);
    await Promise.all([leaderless.exited, spawnSupervised(["true"], options).exited]);
    console.log(await firstLine(led.stdout), await firstLine(leaderless.stdout));
    for await (const _ of console) console.log("alive");`);
  const pids = (await firstLine(parent.stdout)).split(" ").map(Number);
  const findWatchdog = () => childrenOf(parent.pid).find(({ command }) => command.includes("trap '' HUP"))?.pid;
  if (killWatchdog) {
    const first = findWatchdog();
    process.kill(first, "SIGKILL");
    await waitFor("a new watchdog", () => (findWatchdog() ?? first) !== first);
    // Once the parent answers, it has finished briefing the new watchdog.
    parent.stdin.write("\n");
    await firstLine(parent.stdout);
  }
  pids.push(findWatchdog());
  expect(pids.map(isRunning)).toEqual([true, true, true, true]);
  parent.kill("SIGKILL");
  for (const pid of pids) await ended(pid);
});

test("the watchdog spares a process that has taken the id of an ended group", async () => {
  // Ids cannot be made to repeat, so live processes of this test are reported as groups that have ended.
  const sleeper = () => Bun.spawn(["sleep", "100"], { detached: true });
  await using forgotten = sleeper();
  await using reused = sleeper();
  await using guarded = sleeper();
  await using parent = spawnScript(`
    import { ensureWatchdog, forgetSession, guardSession } from "${SRC}/process/watchdog.ts";
    ensureWatchdog();
    for (const id of [${forgotten.pid}, ${guarded.pid}, ${reused.pid}]) guardSession(id, "led");
    forgetSession(${forgotten.pid});
    guardSession(${reused.pid}, "leaderless");
    console.log("ready");
    await Bun.stdin.text();`);
  await firstLine(parent.stdout);
  const [watchdog] = childrenOf(parent.pid);
  parent.kill("SIGKILL");
  await ended(watchdog.pid);
  await ended(guarded.pid);
  expect([forgotten.pid, reused.pid].map(isRunning)).toEqual([true, true]);
});
