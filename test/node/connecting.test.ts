import { expect, test } from "bun:test";
import { mkdirSync, writeFileSync } from "node:fs";
import { ASK_ON_MISS, storedIn, stubbornFamily } from "../support/exec.ts";
import { sharedGateway } from "../support/gateway.ts";
import { startUpstreamNodeHost } from "../support/harness/upstream/node-host.ts";
import { nodeErrorOf } from "../support/harness/upstream/operator.ts";
import { PRINT_ANCESTORS } from "../support/processes.ts";
import { newProduct, setPolicy } from "../support/product.ts";
import { pairedNode } from "./support.ts";

test("a setup code pairs the host, which then needs no secret", async () => {
  const { gateway, operator } = await sharedGateway();
  await using product = newProduct();
  const code = await operator.setupCode(gateway.url);
  const pair = ["--pair", code];
  for (const flags of [pair, pair, ["--port", String(gateway.port)]]) {
    const host = product.start("openclaw-mac", ["node", "run", "--exec-host", "local", ...flags]);
    await host.waitForOutput(/Connected to Gateway/);
    const [, nodeId] = await host.waitForOutput(/Node ([0-9a-f]{64})/);
    await operator.waitForNode(nodeId);
    expect(await operator.runOnNode(nodeId, ["echo", "paired"])).toMatchObject({
      stdout: "paired\n",
    });
    expect((await host.stop()).exitCode).toBe(0);
    expect(host.output()).not.toContain(code);
  }
});

test("the port and the token come from openclaw.json, and a second host is refused", async () => {
  const { gateway } = await sharedGateway();
  await using product = newProduct({ MY_TOKEN: gateway.token });
  mkdirSync(product.profile.stateDir, { mode: 0o700 });
  const config = `\ufeff// mine\r\n{ gateway: { port: ${gateway.port}, auth: { token: "\${MY_TOKEN}" }, }, }\r\n`;
  writeFileSync(product.profile.configPath, config);
  const host = product.start("openclaw-mac", ["node", "run", "--exec-host=app"]);
  await host.waitForOutput(/Connected to Gateway/);
  const second = await product.cli(["node", "run"]);
  expect(second).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("node-host.lock") });
  expect(host.output()).not.toContain(gateway.token);
});

test.each([
  ["SIGTERM", "app"],
  ["SIGKILL", "app"],
  ["SIGTERM", "local"],
  ["SIGKILL", "local"],
])("%s to a host with --exec-host %s ends the whole process group", async (signal, execHost) => {
  await using node = await pairedNode({ execHost });
  const family = stubbornFamily();
  const call = node.operator.runOnNode(node.nodeId, family.argv, { timeoutMs: 600_000 }).catch(nodeErrorOf);
  await family.started();
  process.kill(node.host.pid, signal);
  expect((await call).code).toBe("DISCONNECTED");
  await family.ended();
});

test("upstream's node host runs commands in our app, with and without approval", async () => {
  const { gateway, operator } = await sharedGateway();
  await using product = newProduct();
  const app = await product.startApp();
  const displayName = "upstream-forwarding";
  const host = await startUpstreamNodeHost({
    gateway,
    stateDir: product.profile.stateDir,
    displayName,
    execHost: "app",
  });
  try {
    const { nodeId } = await operator.waitForNode(displayName, 240_000);
    const run = (argv, approval) => operator.runOnNode(nodeId, argv, { approval, agentId: "main", cwd: product.home });
    expect(await run(["/bin/sh", "-c", `${PRINT_ANCESTORS}; exit 3`])).toMatchObject({
      exitCode: 3,
      stdout: expect.stringMatching(new RegExp(`^${app.pid}$`, "m")),
    });

    await setPolicy(product, ASK_ON_MISS);
    expect(await run(["/bin/echo", "once"], "allow-once")).toMatchObject({ stdout: "once\n" });
    expect((await storedIn(product)).document.agents).toEqual({});
    expect(await run(["/bin/echo", "always"], "allow-always")).toMatchObject({ stdout: "always\n" });
    // Our app wrote the grant, and upstream's matcher honours it.
    expect(await run(["/bin/echo", "always"], "never")).toMatchObject({ stdout: "always\n" });
  } finally {
    await host.stop();
  }
}, 300_000);
