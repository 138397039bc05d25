// `TEST_OPENCLAW_VERSION=2026.7.35 npm test -- test/gateway/versions.test.ts` runs these against another release.

import { expect, test } from "bun:test";
import { pairingOf } from "../../src/app/node/pairing.ts";
import { connectGateway } from "../../src/gateway/connection.ts";
import { adviceOnVersion } from "../../src/gateway/link-state.ts";
import { operatorParams } from "../../src/gateway/protocol.ts";
import { nodeStatus, startAppNode } from "../support/app-node.ts";
import { TESTED_VERSION } from "../support/harness/setup-upstream.ts";
import { newProduct, setPolicy } from "../support/product.ts";
import { greet, loadDevice, nodeParams, send, standIn } from "./support.ts";

const COMPUTER_USE = {
  contractVersion: 2,
  provider: { id: "test", label: "Test", generation: "1" },
  actions: ["screenshot"],
  targets: ["screen"],
  deliveryModes: ["foreground"],
  observations: ["image"],
  features: { recording: false, agentCursor: false, multiDisplay: false },
};

/** As Gateway 2026.7.35 does. */
function refuseNewerNames(socket, frame) {
  const { computerUse, client } = frame.params;
  const problem = computerUse
    ? "at root: unexpected property 'computerUse'"
    : "at /client/id: must be equal to one of the allowed values";
  if (!computerUse && ["gateway-client", "node-host", "openclaw-macos"].includes(client.id))
    return greet(socket, frame);
  const error = { code: "INVALID_REQUEST", message: `invalid connect params: ${problem}` };
  send(socket, { type: "res", id: frame.id, ok: false, error });
}

test("an older Gateway is asked again without the names that it does not know, and an even older one is told of", async () => {
  using older = standIn({ onConnect: refuseNewerNames });
  const connect = (params) => connectGateway({ endpoint: { url: older.url }, params });
  (await connect({ ...nodeParams(), computerUse: {} })).close();
  expect(older.frames.at(-1).params).toMatchObject(nodeParams());
  (await connect(operatorParams({ scopes: ["operator.read"] }))).close();
  expect(older.frames.at(-1).params).toMatchObject({ client: { mode: "ui" }, scopes: ["operator.read"] });
  const unknown = { ...nodeParams(), client: { ...nodeParams().client, id: "openclaw-probe" } };
  await expect(connect(unknown)).rejects.toThrow("works with OpenClaw 2026.7.35 to ");
});

test("only a Gateway that cannot pass on an approval is told to update", () => {
  const versions = ["2026.7.35", "2026.7.1-2", "2026.8.1", "2026.10.1", "2027.1.1-beta.1", "stand-in"];
  expect(versions.filter(adviceOnVersion)).toEqual(["2026.7.35", "2026.7.1-2"]);
});

test("the loss of MCP tools is news only from a Gateway that knows them", async () => {
  const request = async () => ({ approvalState: "approved", commands: [] });
  const dropped = async (version) =>
    (await pairingOf({ hello: { server: { version } }, request }, "id", ["mcp.tools.call.v1"])).dropped;
  expect([await dropped("2026.7.35"), await dropped("2026.8.1")]).toEqual([[], ["mcp.tools.call.v1"]]);
});

test(`the app and the node host pair with Gateway ${TESTED_VERSION} and run a command`, async () => {
  await using node = await startAppNode();
  const { gateway, operator } = node;
  await using other = newProduct();
  const host = other.startNodeHost({ gateway, displayName: "versioned", execHost: "local" });
  await host.waitForOutput(new RegExp(`Connected to Gateway ${TESTED_VERSION}`));
  const { nodeId } = await operator.waitForNode("versioned");
  for (const [product, id] of [
    [node.product, node.nodeId],
    [other, nodeId],
  ]) {
    await setPolicy(product, { defaults: { security: "full", ask: "off" } });
    expect(await operator.runOnNode(id, ["uname"], { approval: "never" })).toMatchObject({ exitCode: 0 });
    if (!host.output().includes("cannot run until you update"))
      expect(await operator.runOnNode(id, ["uname"], { approval: "allow-once" })).toMatchObject({ exitCode: 0 });
  }
  expect(await nodeStatus(node.product)).toMatchObject({ state: "connected", advice: [] });
  expect((await node.product.cli(["connect"])).stdout).toContain(`Server: ${TESTED_VERSION}`);

  // A node with a desktop declares more.
  const params = { ...nodeParams(), computerUse: COMPUTER_USE, permissions: { camera: false } };
  const target = { endpoint: { url: gateway.url }, auth: { token: gateway.token }, device: await loadDevice() };
  (await connectGateway({ ...target, params })).close();
});
