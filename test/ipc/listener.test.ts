import { describe, expect, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { acquireLease } from "../../src/ipc/lease.ts";
import { SRC, spawnScript } from "../support/processes.ts";
import { waitFor } from "../support/wait.ts";
import { aborted, codeRejectedBy, codeThrownBy, MIB, rawClient, startListener } from "./sockets.ts";

describe("framing", () => {
  test.each(["line", "eof"])("%s framing carries megabytes of multi-byte text both ways", async (framing) => {
    await using server = startListener({ framing });
    const text = `é世😀${framing === "eof" ? "\n" : ""}`.repeat(300_000);
    expect((await server.ask(text)) === text).toBe(true);
  });

  test("a request ends at its first line feed, with no half-close needed", async () => {
    await using server = startListener();
    const { socket, received } = await rawClient(server.path);
    socket.write("one\ntwo\n");
    expect(await received).toBe("one\n");
  });

  test("a request also ends at a half-close, and an empty one is not served", async () => {
    await using server = startListener();
    const [unterminated, empty] = [await rawClient(server.path), await rawClient(server.path)];
    unterminated.socket.end("one");
    empty.socket.end();
    expect([await unterminated.received, await empty.received]).toEqual(["one\n", ""]);
  });

  test("the handler learns who calls", async () => {
    await using server = startListener({ serve: async (_, { peer }) => `${peer.uid} ${peer.pid}` });
    expect(await server.ask("")).toBe(`${process.geteuid()} ${process.pid}`);
  });

  test("a handler that throws costs only its own connection", async () => {
    await using server = startListener({ serve: async (request) => String(JSON.parse(request)) });
    expect(await codeRejectedBy(server.ask("{"))).toBe("reply_lost");
    expect(await server.ask("1")).toBe("1");
  });
});

describe("limits", () => {
  test("the size limit counts the line feed, and its refusal reaches a client that is still writing", async () => {
    await using server = startListener({ maxRequestBytes: 10 });
    expect(await server.ask("123456789")).toBe("123456789");
    expect(await server.ask("1234567890")).toBe("too-large");
    expect(await server.ask("x".repeat(8 * MIB))).toBe("too-large");
  });

  test("an endless frame is cut off", async () => {
    const refusals = [];
    await using server = startListener({ refusal: (reason) => void refusals.push(reason) });
    const { socket, received } = await rawClient(server.path);
    const pour = () => socket.write("x".repeat(65_536), (error) => error || setImmediate(pour));
    pour();
    await received;
    expect(refusals).toEqual(["too-large"]);
    expect(await server.ask("next")).toBe("next");
  });

  test("dribbling does not extend the time to deliver a request", async () => {
    const refusals = [];
    await using server = startListener({ limits: { idleMs: 100 }, refusal: (reason) => void refusals.push(reason) });
    const { socket, received } = await rawClient(server.path);
    const dribble = setInterval(() => socket.write("x"), 10);
    await received;
    clearInterval(dribble);
    expect(refusals).toEqual(["idle"]);
  });

  test("the idle limit does not apply to a request being served", async () => {
    await using server = startListener({
      limits: { idleMs: 200 },
      serve: async () => (await rawClient(server.path)).received,
    });
    expect(await server.ask("")).toBe("idle");
  });

  test("among 1,000 idle connections the oldest are told busy and a prompt client is served", async () => {
    await using server = startListener();
    const idle = [];
    for (let n = 0; n < 1000; n++) {
      idle.push(await rawClient(server.path));
      // A Mac queues only 128 connections, so the server gets its turn.
      if (n % 64 === 0) await Bun.sleep(1);
    }
    expect(await server.ask("hello")).toBe("hello");
    const oldest = await Promise.all(idle.slice(0, 1000 - 256).map(({ received }) => received));
    expect(new Set(oldest)).toEqual(new Set(["busy\n"]));
  });

  test("unfinished requests share one budget of bytes", async () => {
    await using server = startListener({ maxRequestBytes: 100, limits: { maxWaitingBytes: 100 } });
    const [older, newer] = [await rawClient(server.path), await rawClient(server.path)];
    older.socket.write("a".repeat(60));
    newer.socket.write("b".repeat(60));
    expect(await older.received).toBe("busy\n");
    newer.socket.write("\n");
    expect(await newer.received).toBe(`${"b".repeat(60)}\n`);
  });

  test("256 long requests run together and one more is told busy", async () => {
    const gate = Promise.withResolvers();
    let started = 0;
    await using server = startListener({
      serve: (request) => {
        started++;
        return gate.promise.then(() => request);
      },
    });
    const requests = Array.from({ length: 256 }, (_, n) => String(n));
    const replies = Promise.all(requests.map((request) => server.ask(request)));
    await waitFor("every request to start", () => started === 256);
    expect(await server.ask("extra")).toBe("busy");
    gate.resolve();
    expect(await replies).toEqual(requests);
  });

  test("an unread reply counts against the budget until its deadline drops it", async () => {
    const served = Promise.withResolvers();
    await using server = startListener({
      limits: { maxUnreadBytes: MIB, idleMs: 1000 },
      serve: async (request) => {
        served.resolve();
        return request === "big" ? "x".repeat(8 * MIB) : request;
      },
    });
    const { socket } = await rawClient(server.path);
    socket.pause().write("big\n");
    await served.promise;
    expect(await server.ask("small")).toBe("busy");
    await waitFor("the unread reply to be dropped", async () => (await server.ask("small")) === "small");
    socket.destroy();
  });
});

// With "probe" the listener ignores the close event, which macOS may never raise.
describe.each(["event", "probe", "both"])("cancellation, noticed by %s", (hangUp) => {
  test("a killed caller cancels its request, while one that has only half-closed is answered", async () => {
    const signals = {};
    const gate = Promise.withResolvers();
    await using server = startListener({
      hangUp,
      serve: (request, { signal }) => {
        signals[request] = signal;
        return gate.promise;
      },
    });
    const patient = server.ask("patient");
    await using caller = spawnScript(`
      import { exchange } from "${SRC}/ipc/client.ts";
      await exchange({ path: "${server.path}", request: "doomed", maxReplyBytes: 100 });`);
    await waitFor("both requests", () => signals.patient && signals.doomed);
    caller.kill("SIGKILL");
    expect(await aborted(signals.doomed)).toBe("cancelled");
    expect(signals.patient.aborted).toBe(false);
    gate.resolve("done");
    expect(await patient).toBe("done");
  });

  test("finished requests leave no descriptor open", async () => {
    await using server = startListener({ hangUp, serve: () => Bun.sleep(1).then(() => "done") });
    await server.ask("");
    const before = readdirSync("/dev/fd").length;
    for (let n = 0; n < 30; n++) await server.ask("");
    expect(readdirSync("/dev/fd").length).toBeLessThanOrEqual(before);
  });
});

describe("stop", () => {
  test("cancels, delivers the last reply, and only then releases the lease", async () => {
    const started = Promise.withResolvers();
    const server = startListener({
      serve: async (_, { signal }) => {
        started.resolve();
        const reason = await aborted(signal);
        await Bun.sleep(1);
        return `${reason} ${codeThrownBy(() => acquireLease(lockPath))}${" ".repeat(MIB)}`;
      },
    });
    const lockPath = `${server.path}.lifecycle.lock`;
    const reply = server.ask("");
    await started.promise;
    await server.stop();
    expect((await reply).trim()).toBe("stopping lease_held");
    expect(existsSync(server.path)).toBe(false);
    acquireLease(lockPath).release();
  });

  test("gives up on a handler that never returns", async () => {
    const started = Promise.withResolvers();
    const server = startListener({ limits: { drainMs: 20 }, serve: () => new Promise(() => started.resolve()) });
    const reply = codeRejectedBy(server.ask(""));
    await started.promise;
    await server.stop();
    expect(await reply).toBe("reply_lost");
  });
});
