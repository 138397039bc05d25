import { expect, test } from "bun:test";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { isIdInUse } from "../../src/ffi/libc.ts";
import { macSessions } from "../../src/process/macos-processes.ts";
import { Recorder } from "../desktop/macos/recorder.ts";
import { askApp } from "../support/exec.ts";
import { binaryPath, Running } from "../support/harness/product.ts";
import { LINUX, linuxTest } from "../support/platform.ts";
import { firstLine, isRunning } from "../support/processes.ts";
import { newProduct } from "../support/product.ts";
import { scratchDir } from "../support/scratch.ts";
import { StandInGateway } from "../support/stand-in-gateway.ts";
import { waitFor } from "../support/wait.ts";

/** A shell that notes its pid. On SIGTERM it takes a moment to save, and then goes on running. */
function server() {
  const directory = scratchDir();
  const [pidFile, saved] = [join(directory, "pid"), join(directory, "saved")];
  return {
    line: `sh -c 'trap "trap : TERM; (trap \\"\\" TERM; sleep 0.1); touch ${saved}" TERM; echo $$ > ${pidFile}; while :; do sleep 1 & wait; done'`,
    pid: () => waitFor("the server", () => existsSync(pidFile) && Number(readFileSync(pidFile, "utf8"))),
    saved: () => existsSync(saved),
  };
}

const ended = (pid) => waitFor(`process ${pid} to end`, () => !isRunning(pid), 10_000);
const OTHER_GROUPS = [...(LINUX ? [(line) => `timeout 60 ${line}; true`] : []), (line) => `set -m; ${line} & wait`];

test("a cancel, a timeout and a closed socket each end the other groups of the session", async () => {
  await using product = newProduct();
  await product.startApp();
  for (const inOtherGroup of OTHER_GROUPS) {
    const [cancelled, timedOut, abandoned] = [server(), server(), server()];
    const run = ({ line }, fields = {}, signal?) => askApp(product, ["bash", "-c", inOtherGroup(line)], fields, signal);
    const reply = run(cancelled);
    await cancelled.pid();
    const [job] = await product.cli(["jobs", "list", "--json"]).then(({ stdout }) => JSON.parse(stdout));
    await product.cli(["jobs", "cancel", String(job.id)]);
    expect(isRunning(await cancelled.pid())).toBe(false);
    await reply;

    const caller = new AbortController();
    const left = run(abandoned, {}, caller.signal).catch(() => {});
    await abandoned.pid();
    caller.abort();
    expect(await run(timedOut, { timeoutMs: 700 })).toMatchObject({ payload: { timedOut: true } });
    expect(isRunning(await timedOut.pid())).toBe(false);
    await left;
    await ended(await abandoned.pid());
  }
});

test.concurrent("a killed app leaves nothing in any group, of a running command or a finished one", async () => {
  await using product = newProduct();
  const app = await product.startApp();
  const [running, background] = [server(), server()];
  await askApp(product, ["bash", "-c", `set -m; ${background.line} &`]);
  const reply = askApp(product, ["sh", "-c", OTHER_GROUPS[0](running.line)]).catch(() => {});
  const pids = [await running.pid(), await background.pid()];
  expect(pids.map(isRunning)).toEqual([true, true]);
  process.kill(app.pid, "SIGKILL");
  await reply;
  for (const pid of pids) await ended(pid);
});

test.concurrent("a stop lets background servers save, and then kills them", async () => {
  await using product = newProduct();
  const app = await product.startApp();
  const servers = [server(), server()];
  await askApp(product, ["bash", "-c", `${servers[0].line} &`]);
  await askApp(product, ["bash", "-c", `set -m; ${servers[1].line} &`]);
  const pids = await Promise.all(servers.map(({ pid }) => pid()));
  expect((await app.stop()).exitCode).toBe(0);
  expect(servers.map(({ saved }) => saved())).toEqual([true, true]);
  expect(pids.map(isRunning)).toEqual([false, false]);
});

test.concurrent("under nohup a hang-up does not stop the app, and its commands ignore no signal", async () => {
  await using product = newProduct();
  const app = new Running(["nohup", binaryPath("OpenClaw"), "--headless", "--attach-only"], { env: product.env });
  await using _stopping = { [Symbol.asyncDispose]: async () => void (await app.stop()) };
  await app.waitForOutput(/Ready/);
  process.kill(app.pid, "SIGHUP");
  expect(await askApp(product, ["sh", "-c", "kill -HUP $$"])).toMatchObject({ payload: { signal: "SIGHUP" } });
  expect(app.output()).not.toContain("Stopping");
  await app.stop();

  const plain = await product.startApp();
  process.kill(plain.pid, "SIGHUP");
  expect(await plain.exited).toEqual({ exitCode: 0, signal: null });
});

// A stand-in Gateway only hands over the command.
test.concurrent("a local node host survives nohup's hang-up and a removed lock, and lets a server save", async () => {
  await using product = newProduct({ OPENCLAW_GATEWAY_TOKEN: "stand-in" });
  using gateway = new StandInGateway();
  const args = ["node", "run", "--port", String(gateway.port), "--exec-host", "local"];
  const host = new Running(["nohup", binaryPath("openclaw-mac"), ...args], { env: product.env });
  await using _stopping = { [Symbol.asyncDispose]: async () => void (await host.stop()) };
  const background = server();
  await gateway.invoke("system.run", { command: ["bash", "-c", `set -m; ${background.line} &`], cwd: product.home });
  const pid = await background.pid();
  process.kill(host.pid, "SIGHUP");
  const lock = join(product.profile.hostDir, "node-host.lock");
  rmSync(lock);
  await host.waitForOutput(/made again/);
  expect((await product.cli(args)).stderr).toContain(`Another process holds ${lock}`);
  expect(background.saved()).toBe(false);
  expect((await host.stop()).exitCode).toBe(0);
  expect([background.saved(), isRunning(pid)]).toEqual([true, false]);
});

test.concurrent("`exec` prints what a slow filter held", async () => {
  await using product = newProduct();
  await product.startApp();
  const script = "sleep 100 & echo late > >(sleep 0.5; cat)";
  expect(await product.cli(["exec", "--", "bash", "-c", script])).toMatchObject({ exitCode: 0, stdout: "late\n" });
});

test.concurrent("every signal has a name, and `exec` exits with 128 plus its number", async () => {
  await using product = newProduct();
  await product.startApp();
  const names = LINUX
    ? { 16: "SIGSTKFLT", 30: "SIGPWR", 34: "SIGRTMIN", 40: "SIGRTMIN+6", 64: "SIGRTMIN+30" }
    : { 30: "SIGUSR1", 31: "SIGUSR2" };
  for (const [number, signal] of Object.entries(names)) {
    const argv = ["sh", "-c", `kill -${number} $$`];
    expect(await askApp(product, argv)).toMatchObject({ payload: { signal, success: false } });
    expect((await product.cli(["exec", "--no-launch", "--", ...argv])).exitCode).toBe(128 + Number(number));
  }
});

linuxTest("an id is in use for as long as its session has a member", async () => {
  const leader = Bun.spawn(["bash", "-c", "set -m; sleep 100 & echo $!"], { detached: true });
  const member = Number(await firstLine(leader.stdout));
  const alone = Bun.spawn(["true"], { detached: true });
  await Promise.all([leader.exited, alone.exited]);
  expect([leader.pid, alone.pid].map(isIdInUse)).toEqual([true, false]);
  process.kill(member);
});

// The recorder stands in for libproc: this shows what we ask of macOS, not how it answers.
test("on macOS the members come from the list of all processes, and a filter's pipe has no peer", async () => {
  await using leader = Bun.spawn(["sleep", "100"], { detached: true });
  const all = [0, process.pid, leader.pid];
  using _recorder = new Recorder({
    proc_listallpids(pids, bytes) {
      if (bytes > 0) pids.set(all);
      return all.length;
    },
    proc_pidfdinfo(pid, fd, flavor, info, size) {
      if (pid === 3 || fd !== 0 || flavor !== 6) return 0;
      info.writeBigUInt64LE(pid === 1 ? 0n : 7n, 168);
      return size;
    },
  });
  expect(macSessions.membersOf(leader.pid)).toEqual([leader.pid]);
  expect([1, 2, 3].map(macSessions.readsEndedPipe)).toEqual([true, false, false]);
});
