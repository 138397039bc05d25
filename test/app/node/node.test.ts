import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { type AppNode, nodeStatus, startAppNode } from "../../support/app-node.ts";
import { stubbornFamily } from "../../support/exec.ts";
import { nodeErrorOf } from "../../support/harness/upstream/operator.ts";
import { setPolicy } from "../../support/product.ts";
import { waitFor } from "../../support/wait.ts";

describe("the app without a desktop, as a node of the real Gateway", () => {
  let node: AppNode;
  const row = async () => (await node.operator.nodes()).find(({ nodeId }) => nodeId === node.nodeId);

  beforeAll(async () => {
    node = await startAppNode({ pair: false });
    await setPolicy(node.product, { defaults: { security: "full", ask: "off" } });
  });
  afterAll(() => node.stop());

  test("names each request that waits, once, and serves as soon as it is approved", async () => {
    const [, roleRequest] = await node.app.waitForOutput(/Node: .* run: openclaw devices approve (\S+)/);
    await node.operator.request("device.pair.approve", { requestId: roleRequest });
    const [, requestId] = await node.app.waitForOutput(/run: openclaw nodes approve (\S+)/);
    expect(JSON.parse((await node.product.cli(["status", "--json"])).stdout).node).toMatchObject({
      state: "pairing",
      id: node.nodeId,
      approveCommand: `openclaw nodes approve ${requestId}`,
      dropped: [],
    });
    expect((await row())?.approvalState).toBe("pending-approval");

    await node.operator.request("node.pair.approve", { requestId });
    await node.app.waitForOutput(/Node: Serving as/);
    expect(await nodeStatus(node.product)).toMatchObject({ state: "connected", dropped: [], advice: [] });
    expect(node.app.output().match(/nodes approve/g)).toHaveLength(1);
  });

  test("offers no device, and runs commands in-process", async () => {
    const { caps, commands } = await node.paired();
    expect(caps).toEqual(expect.arrayContaining(["system", "file"]));
    expect(caps.filter((cap) => !["system", "file", "dir", "fs", "mcp"].includes(cap))).toEqual([]);
    expect(commands).toContain("system.run");
    // An approved command is not confined, so no runner stands between.
    const { stdout } = await node.operator.runOnNode(node.nodeId, ["/bin/sh", "-c", "echo $PPID"], {
      approval: "allow-once",
    });
    expect(Number(stdout)).toBe(node.app.pid);
  });

  test("refuses a command that needs the screen", async () => {
    const run = node.operator.runOnNode(node.nodeId, ["/bin/true"], { needsScreenRecording: true });
    expect(nodeErrorOf(await run.catch((error) => error))?.message).toContain("screenRecording");
  });

  test("declares an edited search path", async () => {
    await node.product.cli(["settings", "set", "exec.path", "/opt/node-test"]);
    await waitFor("the new path", async () => JSON.stringify(await row()).includes("/opt/node-test"));
    await node.paired();
  });

  test("leaves with the primary, ending its calls, and returns under the same id", async () => {
    const family = stubbornFamily();
    const run = node.operator.runOnNode(node.nodeId, family.argv).catch((error) => error);
    await family.started();
    await node.product.cli(["primary", "clear"]);
    expect(nodeErrorOf(await run)?.code).toBe("DISCONNECTED");
    await family.ended();
    expect(JSON.parse((await node.product.cli(["status", "--json"])).stdout)).not.toHaveProperty("node");

    const { url, token } = node.gateway;
    await node.product.cli(["primary", "set", "--direct-url", url, "--token-stdin"], { stdin: token });
    expect((await node.paired()).nodeId).toBe(node.nodeId);
  });
});
