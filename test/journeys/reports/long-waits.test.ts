// The Gateways are stand-ins, to inject faults. The tests overlap, since each waits out one of the product's own clocks.
import { describe, expect, test } from "bun:test";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { greet, send, standIn } from "../../gateway/support.ts";
import { json } from "../../policy/grants/support.ts";
import { stubbornFamily } from "../../support/exec.ts";
import { binaryPath, Running } from "../../support/harness/product.ts";
import { freePort } from "../../support/harness/upstream/environment.ts";
import { newProduct } from "../../support/product.ts";
import { describeWith } from "../../support/programs.ts";
import { scratchDir } from "../../support/scratch.ts";
import { appInTerminal, QUESTION } from "../../support/terminal.ts";
import { waitFor } from "../../support/wait.ts";
import { nodeHostOf, RAN } from "./support.ts";

describe.concurrent("a command", () => {
  test("that is approved after 25 s runs, and the wait is not taken from its timeout", async () => {
    await using app = await appInTerminal();
    await using node = nodeHostOf(app.product);
    const reply = node.run(["echo", "late"], { timeoutMs: 20_000 });
    await app.until(QUESTION);
    const answerAt = performance.now() + 25_000;
    await waitFor("the owner's return", () => performance.now() > answerAt);
    app.type("o\r");
    expect(await reply).toMatchObject({ payload: { stdout: "late\n", timedOut: false } });
  });

  test("whose app freezes gets an error that names the deadline, and is not sent again", async () => {
    await using product = newProduct();
    await product.cli(["settings", "set", "approvals.timeoutSeconds", "0.1"]);
    // So that the command can stop the app.
    await product.cli(["settings", "set", "sandbox.mode", "off"]);
    const app = await product.startApp();
    await using node = nodeHostOf(product);
    const reply = node.run(["/bin/sh", "-c", "echo once >> runs; kill -STOP $PPID"], { timeoutMs: 5000 });
    const { error } = await reply.finally(() => process.kill(app.pid, "SIGCONT"));
    expect(error.message).toStartWith("COMPANION_APP_UNAVAILABLE: the deadline passed");
    expect(await node.run(["true"])).toMatchObject(RAN);
    expect(readFileSync(join(product.home, "runs"), "utf8")).toBe("once\n");
  });

  test("that times out takes along a grandchild that ignores SIGTERM", async () => {
    await using product = newProduct();
    await product.startApp();
    await using node = nodeHostOf(product);
    const family = stubbornFamily();
    const reply = await node.run(["/bin/sh", "-c", '"$@" & wait', "sh", ...family.argv], { timeoutMs: 10_000 });
    expect(reply.payload.timedOut).toBe(true);
    await family.ended();
  });

  test("that prints 50 MB on each stream is marked as truncated, and holds up no other", async () => {
    await using product = newProduct();
    await product.startApp();
    await using node = nodeHostOf(product);
    const flood = "yes | head -c 50000000";
    const script = `touch begun; ${flood} & ${flood} >&2; wait; until [ -e done ]; do sleep 0.05; done`;
    const cwd = scratchDir();
    const heavy = node.run(["/bin/sh", "-c", script], { cwd });
    await waitFor("the flood", () => existsSync(join(cwd, "begun")));
    expect(await node.run(["true"])).toMatchObject(RAN);
    writeFileSync(join(cwd, "done"), "");
    const { exitCode, stdout, stderr } = (await heavy).payload;
    expect(exitCode).toBe(0);
    for (const text of [stdout, stderr])
      expect([text.includes("... (truncated)"), text.length < 1_100_000]).toEqual([true, true]);
  });
});

describe.concurrent("the link to the Gateway", () => {
  test("is replaced after silence, and after a suspension", async () => {
    const sockets = [];
    const onConnect = (socket, frame) => {
      greet(socket, frame, { tickIntervalMs: 500 });
      sockets.push(socket);
    };
    using server = standIn({ onConnect });
    await using product = newProduct();
    const host = product.startNodeHost({ gateway: { port: server.port, token: "t" }, displayName: "sleeper" });
    await waitFor("a connection in place of the silent one", () => sockets.length >= 2);

    process.kill(host.pid, "SIGSTOP");
    const wakeAt = performance.now() + 1500;
    await waitFor("three missed ticks", () => performance.now() > wakeAt);
    const before = sockets.length;
    process.kill(host.pid, "SIGCONT");
    await waitFor("a connection after waking", () => sockets.length > before);
  });

  test("returns after each kind of outage, while status gives the last error and the next attempt", async () => {
    let behave = (socket, frame) => {
      greet(socket, frame);
      socket.close(1012, "service restart");
    };
    using server = standIn({ onConnect: (socket, frame) => behave(socket, frame) });
    await using product = newProduct();
    await product.startApp();
    const dial = (url) =>
      Bun.write(
        product.profile.configPath,
        JSON.stringify({ gateway: { mode: "remote", remote: { transport: "direct", url, token: "t0ken" } } }),
      );
    async function expectReported(cause) {
      let stderr = "";
      await waitFor(
        () => `${cause} in: ${stderr}`,
        async () => {
          ({ stderr } = await product.cli(["status"]));
          return cause.test(stderr) && /Next attempt in \d+ s/.test(stderr);
        },
      );
    }
    await dial(`ws://127.0.0.1:${freePort()}`);
    await expectReported(/reach|refused/i);
    await dial(server.url);
    await expectReported(/1012|service restart/);
    behave = () => {};
    await expectReported(/did not finish the handshake/);
    behave = greet;
    await waitFor("the recovery", async () => (await json(product, "status")).primary.connection.state === "connected");
  });
});

describeWith(["setarch"], "an update of the system", () => {
  test.concurrent("changes nothing that the node says of itself, and a refused pairing gives one notice", async () => {
    const error = { code: "NOT_PAIRED", message: "", details: { code: "PAIRING_REQUIRED", requestId: "request" } };
    using server = standIn({ onConnect: (socket, { id }) => send(socket, { type: "res", id, ok: false, error }) });
    await using product = newProduct({ OPENCLAW_GATEWAY_TOKEN: "t0ken" });
    const command = [binaryPath("openclaw-mac"), "node", "run", "--port", String(server.port)];
    // Under this personality the kernel reports another release.
    for (const prefix of [[], ["setarch", "--uname-2.6"]]) {
      const host = new Running([...prefix, ...command], { env: product.env });
      const attempts = server.frames.length + (prefix.length > 0 ? 1 : 3);
      await waitFor(
        () => `the attempts:\n${host.output()}`,
        () => server.frames.length >= attempts,
      );
      await host.waitForOutput(/devices approve request/).finally(() => host.stop());
      expect(host.output().match(/devices approve request/g)).toHaveLength(1);
    }
    const claims = server.frames.map(({ params: { device, client } }) =>
      [device.publicKey, client.platform, client.deviceFamily].join(),
    );
    expect(new Set(claims).size).toBe(1);
  });
});
