// What differs between kernels, tried with the product's own code. Each runs in a process and a directory of its own.

import { Database } from "bun:sqlite";
import { once } from "node:events";
import { existsSync, linkSync, lstatSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { codeOf } from "../../base/failure.ts";
import { hasHungUp, ownUid } from "../../ffi/libc.ts";
import { realPath } from "../../ffi/real-path.ts";
import { exchange, isQueueFull } from "../../ipc/client.ts";
import { acquireLease } from "../../ipc/lease.ts";
import { type ListenOptions, listen } from "../../ipc/listener.ts";
import { runCommand } from "../../process/run.ts";
import { spawnSupervised } from "../../process/supervisor.ts";
import { settlesWithin } from "../../process/timer.ts";
import { guardCheckpoints, hasWalResetBug, LOG_LIMIT_BYTES, sqliteVersion } from "../../state/files/wal.ts";
import { FileWatcher } from "../../state/files/watcher.ts";
import { childArgv } from "./isolate.ts";
import { type Check, ensure } from "./outcome.ts";

const PATIENCE_MS = 10_000;
/** Far more than a socket's buffer. */
const LARGE_BYTES = 1024 * 1024;
/** Time for a false hang-up to show: more than one round of the listener's probe. */
const HALF_CLOSED_MS = 150;
/** The output stays open while either process lives. */
const FAMILY = ["/bin/sh", "-c", "trap '' TERM; /bin/sleep 60 & echo started; wait"];

/** With "eof" framing, `serve` runs only once the client has half-closed. */
function server(serve: ListenOptions["serve"], hangUp?: ListenOptions["hangUp"], name = "test.sock") {
  const path = resolve(name);
  const refusal = (reason: string): string => reason;
  const { stop } = listen({ path, framing: "eof", maxRequestBytes: 2 * LARGE_BYTES, hangUp, refusal, serve });
  const ask = (request: string, signal?: AbortSignal): Promise<string> =>
    exchange({ path, request, signal, framing: "eof", maxReplyBytes: 2 * LARGE_BYTES, timeoutMs: PATIENCE_MS });
  return { path, ask, [Symbol.asyncDispose]: stop };
}

function leaseIsFree(): boolean {
  try {
    acquireLease(resolve("test.lock")).release();
    return true;
  } catch (error) {
    if (codeOf(error) === "lease_held") return false;
    throw error;
  }
}

async function started(argv: string[]) {
  const child = spawnSupervised(argv, { env: {}, stdout: "pipe", graceMs: 50 });
  const output = child.stdout.getReader();
  ensure(!(await output.read()).done, "The child did not start.");
  return { ...child, allEnd: () => settlesWithin(output.read(), PATIENCE_MS) };
}

export const VICTIM = "victim";

/** Holds a lease, a socket, and a child that shares its output, until it is killed. */
export async function beVictim(): Promise<void> {
  acquireLease(resolve("test.lock"));
  server(async () => "", undefined, "victim.sock");
  const child = spawnSupervised(["/bin/sleep", "60"], { env: {}, stdout: "inherit" });
  // Gives the watchdog time to be told of the child.
  await Bun.sleep(1);
  console.log("started");
  await child.exited;
}

export const KERNEL_CHECKS: Record<string, Check> = {
  async "socket.mode"() {
    await using socket = server(async () => "");
    const mode = (lstatSync(socket.path).mode & 0o777).toString(8);
    ensure(mode === "600", `The socket's mode is ${mode}.`);
    await socket[Symbol.asyncDispose]();
    ensure(!readdirSync(".").includes("test.sock"), "The socket's file outlived its listener.");
    return "0600, and removed on stopping";
  },

  async "socket.peer"() {
    await using socket = server(async (_request, { peer }) => `uid ${peer.uid}, pid ${peer.pid}`);
    const [seen, own] = [await socket.ask("who"), `uid ${ownUid()}, pid ${process.pid}`];
    ensure(seen === own, `The listener saw "${seen}", not ${own}.`);
    return "the kernel names the peer's user and process";
  },

  async "socket.half-close"() {
    await using socket = server(async (request, { peer, signal }) => {
      await Bun.sleep(HALF_CLOSED_MS);
      return signal.aborted || hasHungUp(peer.fd) ? "hung up" : request;
    }, "both");
    const request = "x".repeat(LARGE_BYTES);
    ensure((await socket.ask(request)) === request, "A half-close was taken for a hang-up, or bytes were lost.");
    return "a half-closed client gets its whole reply";
  },

  async "socket.hang-up"() {
    const client = new AbortController();
    let noticed: Promise<unknown> | undefined;
    await using socket = server(async (_request, { signal }) => {
      noticed = once(signal, "abort");
      client.abort();
      await noticed;
      return undefined;
    }, "probe");
    await socket.ask("bye", client.signal).catch((error: unknown) => client.signal.aborted || Promise.reject(error));
    ensure(noticed && (await settlesWithin(noticed, PATIENCE_MS)), "A close after a half-close went unnoticed.");
    return "the probe sees a close after a half-close";
  },

  async "socket.full-queue"() {
    const holder = await started(childArgv(VICTIM));
    const path = resolve("victim.sock");
    using queued = new DisposableStack();
    const connect = () => Bun.connect({ unix: path, socket: { data() {} } });
    const fillQueue = async (): Promise<never> => {
      for (;;) queued.use(await connect());
    };
    queued.defer(() => process.kill(holder.pid, "SIGKILL"));
    process.kill(holder.pid, "SIGSTOP");
    const whileFull = await fillQueue().catch((error: unknown) => error);
    ensure(isQueueFull(path, whileFull), `A full queue (${codeOf(whileFull)}) was taken for a stopped server.`);
    queued.dispose();
    await holder.exited;
    const whenDead = await connect().catch((error: unknown) => error);
    ensure(!isQueueFull(path, whenDead), "A dead server was taken for a busy one.");
    return `a full queue (${codeOf(whileFull)}) is told from a dead server`;
  },

  async lease() {
    const holder = await started(childArgv(VICTIM));
    ensure(!leaseIsFree(), "Two processes held one lease.");
    process.kill(holder.pid, "SIGKILL");
    await holder.exited;
    ensure(leaseIsFree(), "A lease outlived its holder.");
    return "exclusive, and freed by SIGKILL";
  },

  async "process.output"() {
    const argv = ["/bin/sh", "-c", "echo out >/dev/stdout; echo err >&2; exit 7"];
    const ran = await runCommand({ argv, cwd: ".", env: {}, signal: AbortSignal.timeout(PATIENCE_MS) });
    ensure(ran.stdout === "out\n" && ran.stderr === "err\n" && ran.exitCode === 7, `Got ${JSON.stringify(ran)}.`);
    return "both streams and the exit code arrive";
  },

  async "process.group-kill"() {
    const family = await started(FAMILY);
    await family.stop();
    ensure(await family.allEnd(), "A grandchild survived the end of its group.");
    return "a group that ignores SIGTERM ends";
  },

  async "process.watchdog"() {
    const parent = await started(childArgv(VICTIM));
    process.kill(parent.pid, "SIGKILL");
    ensure(await parent.allEnd(), "A child survived its parent's SIGKILL.");
    return "children end when their parent is killed";
  },

  "path.links"() {
    mkdirSync("Folder");
    writeFileSync("Folder/One", "", { mode: 0o100 });
    linkSync("Folder/One", "Folder/Two");
    writeFileSync("Folder/Alone", "", { mode: 0o100 });
    symlinkSync("Folder/Two", "link");
    const names = ["Folder", "Folder/One", "Folder/Two", "Folder/Alone"];
    const spellings = names.flatMap((name) =>
      [name, name.toUpperCase(), `/System/Volumes/Data${resolve(name)}`]
        .filter(existsSync)
        .map((path) => [path, name] as const),
    );
    for (const [path, name] of [...spellings, ["link", "Folder/Two"] as const])
      ensure(realPath(path) === resolve(name), `${path} leads to ${realPath(path)}, not to ${name}.`);
    return "each hard link keeps its own name, in the letter case on the disk";
  },

  async "path.watch"() {
    mkdirSync("folder");
    symlinkSync("folder", "link");
    const { promise, resolve: noticed } = Promise.withResolvers<void>();
    const watcher = new FileWatcher(noticed);
    watcher.add(resolve("link/file"));
    writeFileSync("folder/file", "");
    ensure(await settlesWithin(promise, PATIENCE_MS), "A change just after the start of a watch went unnoticed.");
    watcher.close();
    return "a change is noticed through a link, from the watch's first moment";
  },

  "sqlite.wal"() {
    using writer = new Database("test.sqlite");
    const mode = writer.query("PRAGMA journal_mode = WAL").values()[0]?.[0];
    ensure(mode === "wal", `The journal mode is ${mode}.`);
    writer.run("CREATE TABLE t (n INTEGER) STRICT; INSERT INTO t VALUES (1)");
    using reader = new Database("test.sqlite");
    const count = (): unknown => reader.query("SELECT count(*) FROM t").values()[0]?.[0];
    writer.run("BEGIN EXCLUSIVE; INSERT INTO t VALUES (2)");
    ensure(count() === 1, "A reader saw a write that was not committed.");
    writer.run("COMMIT");
    ensure(count() === 2, "A reader missed a committed write.");
    return `SQLite ${sqliteVersion(writer)} reads during a write`;
  },

  "sqlite.checkpoint"() {
    using db = new Database("test.sqlite");
    db.run("PRAGMA journal_mode = WAL; CREATE TABLE t (b BLOB)");
    // As for a SQLite with the bug, whichever this is.
    const afterCommit = guardCheckpoints(db, "3.43.2");
    const bytes = (): number => lstatSync("test.sqlite").size;
    db.run(`INSERT INTO t VALUES (zeroblob(${2 * LOG_LIMIT_BYTES}))`);
    ensure(bytes() < LOG_LIMIT_BYTES, "SQLite made a checkpoint by itself.");
    afterCommit();
    ensure(bytes() > LOG_LIMIT_BYTES, "No checkpoint was made under the write lock.");
    const version = sqliteVersion(db);
    return `checkpoints can be kept apart from writes, which ${version} ${hasWalResetBug(version) ? "needs" : "does not need"}`;
  },
};
