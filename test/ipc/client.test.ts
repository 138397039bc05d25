import { expect, test } from "bun:test";
import { chmodSync, existsSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../../src/base/failure.ts";
import { exchange, foundServerBusy } from "../../src/ipc/client.ts";
import { acquireLease } from "../../src/ipc/lease.ts";
import { LINUX } from "../support/platform.ts";
import { SRC, spawnScript } from "../support/processes.ts";
import { scratchDir } from "../support/scratch.ts";
import { waitFor } from "../support/wait.ts";
import { aborted, codeRejectedBy, codeThrownBy, MIB, startListener } from "./sockets.ts";

test("a missing path, a file, a link and an open socket are unreachable, and no request is built", async () => {
  await using server = startListener();
  await using exposed = startListener();
  const directory = scratchDir();
  writeFileSync(join(directory, "file"), "", { mode: 0o600 });
  symlinkSync(server.path, join(directory, "link"));
  chmodSync(exposed.path, 0o666);
  for (const path of [...["missing", "file", "link"].map((name) => join(directory, name)), exposed.path]) {
    const request = () => expect.unreachable();
    expect(await codeRejectedBy(exchange({ path, request, maxReplyBytes: 100 }))).toBe("unreachable");
  }
});

test("an error in building the request is passed on", async () => {
  await using server = startListener();
  const request = () => {
    throw new Failure("no_token", "");
  };
  expect(await codeRejectedBy(server.ask(request))).toBe("no_token");
});

test("a lost reply is reported and the request is not sent again", async () => {
  const requests = [];
  await using server = startListener({ serve: async (request) => void requests.push(request) });
  expect(await codeRejectedBy(server.ask("once"))).toBe("reply_lost");
  expect(requests).toEqual(["once"]);
});

test("a reply cut short is lost", async () => {
  const path = join(scratchDir(), "cut.sock");
  using _server = Bun.listen({ unix: path, socket: { data: (socket) => void socket.end('{"ok":') } });
  chmodSync(path, 0o600);
  expect(await codeRejectedBy(exchange({ path, request: "", maxReplyBytes: 100 }))).toBe("reply_lost");
});

test("a deadline, an abort and an oversized line each close the socket, which cancels the request", async () => {
  const endings = [];
  const aborter = new AbortController();
  await using server = startListener({
    serve: async (request, { signal, send }) => {
      const ending = aborted(signal);
      if (request === "abort") aborter.abort(new Failure("my_reason", ""));
      if (request === "large") await send("x".repeat(100));
      endings.push(await ending);
    },
  });
  expect(await codeRejectedBy(server.ask("slow", { timeoutMs: 300 }))).toBe("deadline_passed");
  expect(await codeRejectedBy(server.ask("abort", { signal: aborter.signal }))).toBe("my_reason");
  expect(await codeRejectedBy(server.ask("large", { maxReplyBytes: 100 }))).toBe("reply_too_large");
  await waitFor("three cancellations", () => endings.length === 3);
  expect(endings).toEqual(["cancelled", "cancelled", "cancelled"]);
});

test("a timeout beyond 2^31 ms does not fire at once", async () => {
  await using server = startListener({ serve: () => Bun.sleep(30).then(() => "late") });
  expect(await server.ask("", { timeoutMs: 2 ** 40 })).toBe("late");
});

test("a slow consumer holds the sender back, and gets every line in order", async () => {
  const padding = " ".repeat(MIB / 16);
  let [sent, consumed, greatestLead] = [0, 0, 0];
  await using server = startListener({
    serve: async (_, { send }) => {
      for (; sent < 200; sent++) await send(`${sent}${padding}`);
      return "end";
    },
  });
  const onLine = async (line) => {
    if (line === "end") return false;
    expect(Number(line)).toBe(consumed++);
    await Bun.sleep(2);
    greatestLead = Math.max(greatestLead, sent - consumed);
    return true;
  };
  expect(await server.ask("", { onLine })).toBe("end");
  expect(consumed).toBe(200);
  expect(greatestLead).toBeLessThan(32);
});

test("what the server wrote before it closed still reaches a consumer that had stalled", async () => {
  const server = startListener({
    serve: async (_, { send }) => {
      for (let n = 0; n < 6; n++) await send("line").then(() => Bun.sleep(2));
      stop.resolve(server.stop());
      return "end";
    },
  });
  const stop = Promise.withResolvers();
  let lines = 0;
  const onLine = async (line) => {
    await stop.promise;
    await Bun.sleep(5);
    lines++;
    return line !== "end";
  };
  expect(await server.ask("", { onLine })).toBe("end");
  expect(lines).toBe(7);
});

test("a blocked send rejects when its stalled reader leaves", async () => {
  const outcome = Promise.withResolvers();
  await using server = startListener({
    serve: async (_, { send }) => {
      await send("first");
      outcome.resolve(await codeRejectedBy(send("x".repeat(8 * MIB))));
    },
  });
  const reply = server.ask("", { timeoutMs: 300, onLine: () => new Promise(() => {}) });
  expect(await codeRejectedBy(reply)).toBe("deadline_passed");
  expect(await outcome.promise).toBe("cancelled");
});

/** In a process of its own, so that it can be stopped or killed. */
async function separateServer() {
  const path = join(scratchDir(), "own.sock");
  const server = spawnScript(`import { listen } from "${SRC}/ipc/listener.ts";
    listen({ path: "${path}", maxRequestBytes: 100, refusal: String, serve: async (request) => request });`);
  await waitFor("the socket", () => existsSync(path));
  return { path, server, ask: () => exchange({ path, request: "hello", maxReplyBytes: 100 }) };
}

test("a client waits for room in a full queue of connections", async () => {
  const { path, server, ask } = await separateServer();
  using queued = new DisposableStack();
  queued.defer(() => server.kill("SIGKILL"));
  server.kill("SIGSTOP");
  const fillQueue = async () => {
    for (;;) queued.use(await Bun.connect({ unix: path, socket: { data() {} } }));
  };
  expect(await codeRejectedBy(fillQueue())).toBe(LINUX ? "EAGAIN" : "ECONNREFUSED");
  const reply = ask();
  server.kill("SIGCONT");
  expect(await reply).toBe("hello");
});

test("a refused connection means a stopped server only while nobody holds its lease", async () => {
  const { path, server, ask } = await separateServer();
  server.kill("SIGKILL");
  await server.exited;
  const stopped = await ask().catch((error) => error);
  expect([stopped.message, foundServerBusy(stopped)]).toEqual([expect.stringContaining("Nothing is listening"), false]);

  // A dead socket beside a held lease is what a full queue looks like on macOS.
  const lease = acquireLease(`${path}.lifecycle.lock`);
  const busy = await ask().catch((error) => error);
  expect([busy.code, foundServerBusy(busy)]).toEqual(["unreachable", true]);
  const reply = ask();
  await Bun.sleep(1);
  lease.release();
  await using _successor = startListener({ path });
  expect(await reply).toBe("hello");
});

test("looking at a lease does not keep a server from taking it", async () => {
  const path = join(scratchDir(), "test.lock");
  acquireLease(path).release();
  await using looker = spawnScript(`import { isLeaseHeld } from "${SRC}/ipc/lease.ts";
    await Bun.write("${path}.looking", "");
    for (;;) isLeaseHeld("${path}");`);
  await waitFor("the looker", () => existsSync(`${path}.looking`));
  for (let round = 0; round < 2000; round++) expect(codeThrownBy(() => acquireLease(path).release())).toBeUndefined();
  expect(looker.exitCode).toBeNull();
});
