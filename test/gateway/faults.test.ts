import { afterEach, expect, setSystemTime, test } from "bun:test";
import { validateConnectParams, validateRequestFrame } from "@openclaw/gateway-protocol";
import { connectGateway } from "../../src/gateway/connection.ts";
import { GatewayError } from "../../src/gateway/errors.ts";
import { Backoff } from "../../src/gateway/retry.ts";
import { freePort } from "../support/harness/upstream/environment.ts";
import { waitFor } from "../support/wait.ts";
import { greet, linkStarter, loadDevice, nodeParams, send, standIn } from "./support.ts";

const startLink = linkStarter();
const connect = ({ url }, options = {}) => connectGateway({ endpoint: { url }, params: nodeParams(), ...options });
const refuseWith = (error) => (socket, frame) => send(socket, { type: "res", id: frame.id, ok: false, error });
const caught = (promise) => promise.catch((error) => error);
afterEach(() => setSystemTime());

test("our frames pass upstream's schemas, and extra headers reach the upgrade", async () => {
  using server = standIn();
  const endpoint = { url: server.url, headers: { "CF-Access-Token": "jwt" } };
  const params = { ...nodeParams(), permissions: { camera: true }, pathEnv: "/bin" };
  (await connectGateway({ endpoint, params, auth: { token: "t" }, device: await loadDevice() })).close();
  expect(validateRequestFrame(server.frames[0])).toBe(true);
  expect(validateConnectParams(server.frames[0].params)).toBe(true);
  expect(server.upgrades[0].get("cf-access-token")).toBe("jwt");
});

test("an event right behind the hello is not lost, and frames that are not understood are skipped", async () => {
  using server = standIn({
    onConnect: (socket, frame) =>
      socket.cork(() => {
        greet(socket, frame);
        socket.send("{");
        send(socket, { type: "event", event: "first" });
      }),
  });
  const events = [];
  startLink({ endpoint: server }, { onConnection: (connection) => connection.onEvent((event) => events.push(event)) });
  await waitFor("the event", () => events.length);
  expect(events).toEqual(["first"]);
});

test("a request ends on its deadline, its signal or the connection's end", async () => {
  using server = standIn();
  const connection = await connect(server);
  expect(await caught(connection.request("a", {}, { timeoutMs: 10 }))).toMatchObject({ code: "gateway_timeout" });
  const signal = AbortSignal.timeout(10);
  expect(await caught(connection.request("b", {}, { signal }))).toBe(signal.reason);
  const pending = caught(connection.request("c", {}, { timeoutMs: 0 }));
  connection.close();
  expect(await pending).toBe(await connection.closed);
});

test.each(["ws", "wss"])("a %s server that accepts and says nothing times out and is hung up on", async (scheme) => {
  let closed = false;
  const close = () => {
    closed = true;
  };
  using mute = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {}, close } });
  const tlsFingerprint = scheme === "wss" ? "a".repeat(64) : undefined;
  const endpoint = { url: `${scheme}://127.0.0.1:${mute.port}`, tlsFingerprint };
  const error = await caught(connectGateway({ endpoint, params: nodeParams(), handshakeTimeoutMs: 200 }));
  expect(error.code).toBe("gateway_timeout");
  await waitFor("the hang-up", () => closed);
});

test("a connection that goes silent is replaced", async () => {
  using server = standIn({ onConnect: (socket, frame) => greet(socket, frame, { tickIntervalMs: 20 }) });
  const { states } = startLink({ endpoint: server });
  await waitFor("a second connection", () => states.length >= 3);
  expect(states.slice(0, 3).map((state) => state.error?.code ?? state.kind)).toEqual([
    "connected",
    "gateway_silent",
    "connected",
  ]);
});

test("time asleep counts as silence", async () => {
  using server = standIn({ onConnect: (socket, frame) => greet(socket, frame, { tickIntervalMs: 300 }) });
  const connection = await connect(server);
  setSystemTime(Date.now() + 3_600_000);
  // Timers fire in order, and this one is due before two ticks have passed.
  const awake = Bun.sleep(450).then(() => "still connected");
  expect(await Promise.race([connection.closed, awake])).toMatchObject({ code: "gateway_silent" });
});

test("the link outlasts 50 restarts, refused connections and stalled handshakes", async () => {
  using healthy = standIn();
  using stalled = standIn({ onConnect() {} });
  using restarting = standIn({
    onConnect(socket, frame) {
      greet(socket, frame);
      socket.close(1012, "service restart");
    },
  });
  const faults = [
    { endpoint: restarting },
    { endpoint: { url: `ws://127.0.0.1:${freePort()}` } },
    { endpoint: stalled, handshakeTimeoutMs: 20 },
  ];
  let attempts = 0;
  const { states, reach, stop } = startLink(() => ({
    params: nodeParams(),
    ...(attempts < 50 ? faults[attempts++ % 3] : { endpoint: healthy }),
  }));
  await waitFor("the healthy server", () => healthy.frames.length);
  await reach("connected");
  const failures = states.filter((state) => state.kind === "failed");
  expect(failures).toHaveLength(50);
  expect(failures.slice(0, 3)).toMatchObject(
    ["gateway_closed", "gateway_unreachable", "gateway_timeout"].map((code) => ({
      error: { code },
      nextAttemptAt: expect.any(Number),
    })),
  );
  await stop();
  expect(states.at(-1)).toEqual({ kind: "stopped" });
});

test("errors never quote a secret", async () => {
  using server = standIn({ onConnect: refuseWith({ code: "INVALID_REQUEST", message: "what is hunter2?" }) });
  expect((await caught(connect(server, { auth: { password: "hunter2" } }))).message).toEndWith("what is ***?");
  const unreachable = await caught(connect({ url: `ws://127.0.0.1:${freePort()}/?token=hunter2` }));
  expect(unreachable.message).not.toContain("hunter2");
  const endpoint = { url: server.url, headers: { Token: "hunter2\r\nOther: 1" } };
  expect((await caught(connectGateway({ endpoint, params: nodeParams() }))).code).toBe("invalid_header");
});

test("a request id that is not plain never becomes part of a command", async () => {
  const details = { code: "PAIRING_REQUIRED", requestId: "1; echo hi" };
  using server = standIn({ onConnect: refuseWith({ code: "NOT_PAIRED", message: "", details }) });
  expect((await startLink({ endpoint: server }).reach("pairing")).approveCommand).toBe("openclaw devices list");
});

test("a device token goes only to the endpoint that issued it", async () => {
  using issuer = standIn();
  using other = standIn();
  const device = await loadDevice();
  await device.saveToken(issuer.url, "node", "issued");
  for (const endpoint of [issuer, other]) await startLink({ endpoint, device }).reach("connected");
  expect([issuer, other].map(({ frames }) => frames[0].params.auth)).toEqual([{ deviceToken: "issued" }, {}]);
});

test("retries are quick for an absent Gateway, slow for pairing, and as late as the Gateway asks", () => {
  const refusal = (remote) => new GatewayError("connect", { code: "INVALID_REQUEST", message: "", ...remote });
  const backoff = new Backoff();
  expect(Math.max(...Array.from({ length: 100 }, () => backoff.after(new Error())))).toBeLessThan(4000);
  expect(backoff.after(refusal({ retryAfterMs: 90_000 }))).toBe(90_000);
  expect(backoff.after(refusal({ details: { code: "AUTH_TOKEN_MISMATCH" } }))).toBe(60_000);
  expect(new Backoff().after(refusal({ code: "NOT_PAIRED" }))).toBe(1000);
  expect(new Backoff().after(refusal({ details: { code: "DEVICE_AUTH_SIGNATURE_EXPIRED" } }))).toBe(250);
  const times = [0];
  while (times.at(-1) <= 300_000)
    times.push(times.at(-1) + backoff.after(refusal({ details: { code: "PAIRING_REQUIRED" } })));
  expect(times[1]).toBe(1000);
  expect(times.length - 1).toBeLessThan(20);
});
