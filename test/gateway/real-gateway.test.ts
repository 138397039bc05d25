import { afterAll, beforeAll, describe, expect, setDefaultTimeout, test } from "bun:test";
import { connectGateway } from "../../src/gateway/connection.ts";
import type { Auth } from "../../src/gateway/protocol.ts";
import { RETRY_DELAYS } from "../../src/gateway/retry.ts";
import { decodeSetupCode } from "../../src/gateway/setup-code.ts";
import type { Endpoint } from "../../src/gateway/socket.ts";
import { sharedGateway } from "../support/gateway.ts";
import { type RealGateway, startGateway } from "../support/harness/upstream/gateway.ts";
import type { Operator } from "../support/harness/upstream/operator.ts";
import { scratchDir } from "../support/scratch.ts";
import { waitFor } from "../support/wait.ts";
import { linkStarter, loadDevice, nodeParams } from "./support.ts";

setDefaultTimeout(300_000);
const startLink = linkStarter();

function answerCalls(connection) {
  connection.onEvent((event, call) => {
    if (event !== "node.invoke.request") return;
    const result = { id: call.id, nodeId: call.nodeId, ok: true, payloadJSON: call.paramsJSON };
    connection.request("node.invoke.result", result).catch(() => {});
  });
}

describe("on the shared Gateway", () => {
  let gateway: RealGateway, operator: Operator, endpoint: Endpoint, auth: Auth;
  beforeAll(async () => {
    ({ gateway, operator } = await sharedGateway());
    endpoint = { url: gateway.url };
    auth = { token: gateway.token };
  });

  test("a signed node is invoked once its commands are approved", async () => {
    const device = await loadDevice();
    const node = startLink({ endpoint, auth, device }, { onConnection: answerCalls });
    expect(await node.reach("connected")).toEqual({ kind: "connected", version: "2026.9.6", deviceId: device.id });
    await operator.waitForNode(device.id);
    expect(await operator.invoke(device.id, "system.which", { bins: ["é"] })).toEqual({ bins: ["é"] });
  });

  test("reconnecting declares the permissions afresh", async () => {
    const device = await loadDevice();
    const permissions = { camera: false };
    const node = startLink(() => ({ endpoint, auth, device, params: { ...nodeParams(), permissions } }));
    await operator.waitForNode(device.id);
    permissions.camera = true;
    node.link.reconnect();
    const row = await operator.waitForNode((row) => row.nodeId === device.id && row.permissions?.camera);
    expect(row.permissions).toEqual({ camera: true });
  });

  test("the device token serves after a restart, and a stale one is dropped", async () => {
    const home = scratchDir();
    const first = startLink({ endpoint, auth, device: await loadDevice(home) });
    await first.reach("connected");
    await first.stop();

    const device = await loadDevice(home);
    const second = startLink({ endpoint, device });
    await second.reach("connected");
    expect(second.link.connection.hello.auth.method).toBe("device-token");
    await operator.request("device.token.rotate", { deviceId: device.id, role: "node" });
    expect((await second.reach("unauthorized")).error.message).toContain("Pair again");
    expect(await (await loadDevice(home)).token(gateway.url, "node")).toBeUndefined();
  });

  test("a setup code pairs at once, then gives way to the device token", async () => {
    const home = scratchDir();
    const { url, bootstrapToken } = decodeSetupCode(`oc-pair://${await operator.setupCode(gateway.url)}\n`);
    const methods = [];
    const onConnection = ({ hello }) => methods.push(hello.auth.method);
    const start = async (home) =>
      startLink({ endpoint: { url }, auth: { bootstrapToken }, device: await loadDevice(home) }, { onConnection });

    const first = await start(home);
    const { deviceId } = await first.reach("connected");
    expect((await operator.nodes()).find((row) => row.nodeId === deviceId).commands).toEqual(["system.which"]);
    first.link.reconnect();
    await first.reach("connected");
    await first.stop();
    await (await start(home)).reach("connected");
    expect(methods).toEqual(["bootstrap-token", "device-token", "device-token"]);

    const other = await start(scratchDir());
    expect((await other.reach("unauthorized")).error.message).toContain("setup code");
  });

  test("a new setup code replaces a device token that the Gateway does not know", async () => {
    const device = await loadDevice();
    await device.saveToken(gateway.url, "node", "from-a-gateway-since-reinstalled");
    const { bootstrapToken } = decodeSetupCode(await operator.setupCode(gateway.url));
    const node = startLink({ endpoint, auth: { bootstrapToken }, device });
    await node.reach("connected");
    expect(await device.token(gateway.url, "node")).toBe(node.link.connection.hello.auth.deviceToken);
  });

  test("a wrong token has a state of its own, and a corrected one connects", async () => {
    const mutable = { token: "not-the-token" };
    const node = startLink({ endpoint, auth: mutable, device: await loadDevice() });
    const state = await node.reach("unauthorized");
    expect(state.error.code).toBe("gateway_auth");
    expect(JSON.stringify(state)).not.toContain(mutable.token);
    mutable.token = gateway.token;
    node.link.reconnect();
    await node.reach("connected");
  });

  test("a refused or oversized request leaves a signed operator's connection usable", async () => {
    const client = { ...nodeParams().client, id: "openclaw-macos", mode: "ui" };
    const params = { role: "operator", client, scopes: ["operator.read", "operator.approvals"] };
    const connection = await connectGateway({ endpoint, auth, params, device: await loadDevice() });
    const refusal = await connection.request("config.set", {}).catch((error) => error);
    expect(refusal).toMatchObject({ code: "gateway_error", details: { code: "MISSING_SCOPE" } });
    const text = "é".repeat(connection.hello.policy.maxPayload / 2);
    expect(await connection.request("health", { text }).catch((error) => error.code)).toBe("frame_too_large");
    expect(await connection.request("node.list")).toHaveProperty("nodes");
    connection.close();
    expect(await connection.request("health").catch((error) => error.code)).toBe("gateway_closed");
  });
});

describe("on a TLS Gateway that approves nothing by itself", () => {
  let gateway: RealGateway;
  beforeAll(async () => {
    const config = { gateway: { nodes: { pairing: { autoApproveLocal: false } } } };
    gateway = await startGateway({ stateDir: scratchDir(), tls: true, config });
  });
  afterAll(() => gateway?.stop());

  test("its own certificate is refused without a pin", async () => {
    const error = await connectGateway({ endpoint: { url: gateway.url }, params: nodeParams() }).catch((e) => e);
    expect(error).toMatchObject({ code: "gateway_unreachable", message: expect.stringContaining("pin") });
  });

  test("a node waits with one notice, connects once the command it shows is run, and outlasts a restart", async () => {
    const device = await loadDevice();
    const endpoint = { url: gateway.url, tlsFingerprint: gateway.tlsFingerprint };
    let attempts = 0;
    const target = () => {
      attempts++;
      return { endpoint, device, auth: { token: gateway.token }, params: nodeParams() };
    };
    const node = startLink(target, { onConnection: answerCalls, retryDelays: RETRY_DELAYS });
    const { requestId, approveCommand } = await node.reach("pairing");
    expect(approveCommand).toBe(`openclaw devices approve ${requestId}`);
    await waitFor("more attempts", () => attempts >= 3);
    expect(await gateway.cli(approveCommand.split(" ").slice(1))).toMatchObject({ exitCode: 0 });
    await node.reach("connected");
    expect(node.states.map((state) => state.kind)).toEqual(["pairing", "connected"]);

    await gateway.restart();
    expect(node.states[2].error.message).toContain("1012");
    await gateway.operator.waitForNode(device.id);
    expect(await gateway.operator.invoke(device.id, "system.which", { bins: ["sh"] })).toEqual({ bins: ["sh"] });
  });
});
