import { expect, test } from "bun:test";
import { realpathSync } from "node:fs";
import { hostname } from "node:os";
import { FILE_TRANSFERS } from "../../../src/commands/files/files.ts";
import { pairedNode } from "../../node/support.ts";
import { startAppNode } from "../../support/app-node.ts";
import { traced } from "../../support/exec.ts";
import { execCall } from "../../support/harness/upstream/scripted-model.ts";
import { setPolicy } from "../../support/product.ts";

test.each([
  ["the app", () => startAppNode()],
  ["the node host", () => pairedNode()],
])("%s answers each exec command it advertises, and runs a listed program for the real agent", async (_name, start) => {
  await using node = await start();
  const { operator, model, nodeId, product } = node;
  const allowlist = [{ pattern: realpathSync("/bin/hostname") }];
  await setPolicy(product, { defaults: { security: "allowlist", ask: "off" }, agents: { main: { allowlist } } });

  const params = { command: ["hostname"], cwd: product.home, agentId: "main", suppressNotifyOnExit: true };
  const stored = await operator.request("exec.approvals.node.get", { nodeId });
  const answers = {
    "system.execApprovals.get": stored,
    "system.execApprovals.set": await operator.request("exec.approvals.node.set", {
      nodeId,
      file: stored.file,
      baseHash: stored.hash,
    }),
    "system.which": await operator.invoke(nodeId, "system.which", { bins: ["hostname"] }),
    "system.run.prepare": await operator.invoke(nodeId, "system.run.prepare", params),
    "system.run": await operator.invoke(nodeId, "system.run", params),
  };
  const document = { hash: expect.any(String), file: { version: 1, agents: { main: { allowlist } } } };
  expect(answers).toMatchObject({
    "system.execApprovals.get": document,
    "system.execApprovals.set": document,
    "system.which": { bins: { hostname: expect.stringMatching(/\/hostname$/) } },
    "system.run.prepare": { plan: { cwd: product.home, agentId: "main" } },
    "system.run": { exitCode: 0, stdout: `${hostname()}\n` },
  });
  // These have tests of their own. Whether system.notify is offered depends on the machine.
  const others = [...FILE_TRANSFERS, "fs.listDir", "mcp.tools.call.v1"];
  const advertised = (await operator.waitForNode(nodeId)).commands.filter((name) => name !== "system.notify");
  expect(advertised.sort()).toEqual([...Object.keys(answers), ...others].sort());

  const unlisted = traced();
  const commands = ["/bin/hostname", `/bin/hostname && ${unlisted.argv.join(" ")}`];
  const steps = commands.map((command) => execCall(nodeId, command, { workdir: product.home }));
  const [alone, chained] = (await model.runTurn(operator, steps)).results;
  expect(alone.split("\n")).toContain(hostname());
  expect(chained).toMatch(/denied/i);
  expect(unlisted.ran()).toBe(false);
  const records = JSON.parse((await product.cli(["audit", "--json"])).stdout);
  expect(records.filter(({ kind }) => kind === "run").map(({ command }) => command)).toEqual([
    "hostname",
    expect.stringMatching(/^\/bin\/sh -l?c \/bin\/hostname$/),
  ]);
});
