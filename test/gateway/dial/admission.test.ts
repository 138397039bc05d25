import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connectGateway } from "../../../src/gateway/connection.ts";
import { missedItsApproval } from "../../../src/gateway/dial/admission.ts";
import { writePrivateFile } from "../../../src/state/files/text.ts";
import { nodeStatus } from "../../support/app-node.ts";
import { type RealGateway, startGateway } from "../../support/harness/upstream/gateway.ts";
import { newProduct } from "../../support/product.ts";
import { scratchDir } from "../../support/scratch.ts";
import { waitFor } from "../../support/wait.ts";
import { linkStarter, loadDevice, nodeParams, send, standIn } from "../support.ts";

const startLink = linkStarter();

describe("on the real Gateway, with a pause put into its handshake", () => {
  let gateway: RealGateway;
  beforeAll(async () => {
    const nodeFlags = ["--import", join(import.meta.dir, "../../support/harness/upstream/hold-handshake.mjs")];
    gateway = await startGateway({ stateDir: scratchDir(), nodeFlags });
  }, 200_000);
  afterAll(() => gateway?.stop());

  const requestOf = async (nodeId) =>
    (await gateway.operator.request("node.pair.list")).pending.find((row) => !nodeId || row.nodeId === nodeId);

  /** Resolves with the node's id once it can be called. */
  async function approveInsideHandshake(connect) {
    const held = join(gateway.stateDir, "held");
    writeFileSync(join(gateway.stateDir, "hold"), "");
    await connect();
    await waitFor("the handshake", async () => {
      await gateway.operator.approveAllPending(["device"]);
      return existsSync(held);
    });
    const { requestId, nodeId } = await requestOf();
    await gateway.operator.request("node.pair.approve", { requestId });
    rmSync(held);
    return (await gateway.operator.waitForNode(nodeId, 30_000)).nodeId;
  }

  const which = (nodeId) => gateway.operator.invoke(nodeId, "system.which", { bins: ["no-such-program"] });

  test("a node host that is first approved inside its handshake serves, and so after it offers more", async () => {
    await using product = newProduct({ OPENCLAW_GATEWAY_TOKEN: gateway.token });
    const run = ["node", "run", "--port", String(gateway.port), "--exec-host", "local", "--commands"];
    const hosts = [];
    const start = (commands) => () => hosts.push(product.start("openclaw-mac", [...run, commands]));
    const nodeId = await approveInsideHandshake(start("system.which"));
    expect(await which(nodeId)).toEqual({ bins: {} });
    expect(hosts[0].output()).toContain("while it was connecting");
    await hosts[0].stop();

    await approveInsideHandshake(start("system.which,system.run"));
    expect(await which(nodeId)).toEqual({ bins: {} });
    expect(hosts[1].output()).toContain("device-pairing-changed");
  });

  test("so does the app's node", async () => {
    await using product = newProduct();
    const remote = { transport: "direct", url: gateway.url, token: gateway.token };
    writePrivateFile(product.profile.configPath, JSON.stringify({ gateway: { mode: "remote", remote } }));
    const nodeId = await approveInsideHandshake(() => product.startApp(["--attach-only"]));
    expect(await which(nodeId)).toEqual({ bins: {} });
    await waitFor("the status", async () => (await nodeStatus(product)).state === "connected");
    expect((await nodeStatus(product)).dropped).not.toContain("system.run");
  });

  test("a node that waits for its approval, or has it, has missed nothing", async () => {
    const device = await loadDevice();
    const target = { endpoint: { url: gateway.url }, auth: { token: gateway.token }, params: nodeParams(), device };
    const node = await connectGateway(target);
    expect(await missedItsApproval(node)).toBe(false);
    await gateway.operator.request("node.pair.approve", { requestId: (await requestOf(device.id)).requestId });
    expect(await missedItsApproval(node)).toBe(false);
    node.close();
  });
});

describe("on a stand-in that repeats the real Gateway's refusals", () => {
  const refuse = (socket, { id }, message, details = undefined) =>
    send(socket, { type: "res", id, ok: false, error: { code: "UNAVAILABLE", message, retryable: true, details } });
  const CHANGED = { code: "PAIRING_CHANGED" };

  test("a node that a new connection does not help connects again only once", async () => {
    const onRequest = (socket, frame) =>
      frame.method === "node.event"
        ? refuse(socket, frame, "node pairing changed while invocation was active", CHANGED)
        : refuse(socket, frame, "node runner inventory publication is not current; retry after pairing completes");
    using server = standIn({ onRequest });
    const node = startLink({ endpoint: { url: server.url } });
    const questions = () => server.frames.filter(({ method }) => method === "node.event");
    await waitFor("the second connection's last question", () => questions().length >= 6);
    // Answered after that question, so the link has acted on it by now.
    await node.link.connection.request("skills.bins").catch(() => {});
    expect(node.states.map(({ kind }) => kind)).toEqual(["connected", "connecting", "connected"]);
  });

  test("a request is sent again only if the Gateway says that it did not look at it", async () => {
    const refusals = ["before request dispatch", "before request dispatch", "", "while invocation was active"];
    const onRequest = (socket, frame) => {
      const when = refusals.shift();
      if (when) refuse(socket, frame, `node pairing changed ${when}`, CHANGED);
      else send(socket, { type: "res", id: frame.id, ok: true, payload: "taken" });
    };
    using server = standIn({ onRequest });
    const node = await connectGateway({ endpoint: { url: server.url }, params: nodeParams() });
    expect(await node.request("node.invoke.result", { id: "a" })).toBe("taken");
    await expect(node.request("node.event", { id: "b" })).rejects.toThrow("while invocation was active");
    expect(server.frames.slice(1).map(({ params }) => params.id)).toEqual(["a", "a", "a", "b"]);
    node.close();
  });
});
