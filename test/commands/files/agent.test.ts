import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { nodeStatus, startAppNode } from "../../support/app-node.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { deferredCall } from "../../support/harness/upstream/scripted-model.ts";
import { newProduct } from "../../support/product.ts";
import { waitFor } from "../../support/wait.ts";
import { base64, plant } from "./support.ts";

test("the real agent's file tools work through the app's node, within the owner's limits", async () => {
  await using node = await startAppNode();
  const { product, nodeId, operator, model } = node;
  const at = (name: string): string => join(product.home, name);
  plant(product.home, {
    "code/a.txt": "first file",
    [`code/${"é".repeat(70)}/b`]: "b",
    ".ssh/id_ed25519": "made-up secret",
    "other/": "",
  });
  await product.cli(["folders", "allow", at("code")]);
  const tool = (name: string, path: string, rest = {}) => deferredCall(name, { node: nodeId, path: at(path), ...rest });
  const content = { contentBase64: base64("second"), overwrite: true };
  const { results } = await model.runTurn(operator, [
    tool("dir_list", "code"),
    tool("file_fetch", "code/a.txt"),
    tool("dir_fetch", "code"),
    tool("file_write", "code/a.txt", content),
    tool("file_fetch", ".ssh/id_ed25519"),
    tool("file_write", "other/b", content),
  ]);
  const expected = ["a.txt", "first file", "é/b", "Wrote", "is hidden", `folders allow ${at("other")}`];
  expect(results).toEqual(expected.map((text) => expect.stringContaining(text)));
  expect(readFileSync(at("code/a.txt"), "utf8")).toBe("second");
  await product.cli(["undo"]);
  expect(readFileSync(at("code/a.txt"), "utf8")).toBe("first file");

  expect(await node.invoke("file.stat", { path: at("code/a.txt") })).toMatchObject({
    ok: true,
    type: "file",
    size: 10,
  });
  const { entries } = await operator.request("fs.listDir", { nodeId });
  expect(entries.map(({ name }) => name).slice(0, 2)).toEqual(["code", "other"]);
  const upload = { path: at("code/new"), sizeBytes: 0, expectedSha256: "0".repeat(64) };
  expect(await node.invoke("file.create", upload)).toMatchObject({ ok: false, code: "DUPLEX_REQUIRED" });
  expect((await nodeStatus(product)).advice).toEqual([]);
});

test("a paired node that declares the file commands goes on serving while they wait for approval", async () => {
  const { gateway, operator } = await sharedGateway();
  await using product = newProduct();
  const name = `node-${crypto.randomUUID()}`;
  const start = (...flags: string[]) =>
    product.start(
      "openclaw-mac",
      ["node", "run", "--port", String(gateway.port), "--display-name", name, "--exec-host", "local", ...flags],
      {
        env: { OPENCLAW_GATEWAY_TOKEN: gateway.token },
      },
    );
  const narrow = start("--commands", "system.which");
  const { nodeId } = await operator.waitForNode(name);
  await narrow.stop();
  start("--all-commands");
  const row = async () => (await operator.nodes()).find((each) => each.nodeId === nodeId);
  await waitFor("its request", async () => (await row())?.approvalState === "pending-reapproval");
  const which = () => operator.invoke(nodeId, "system.which", { bins: ["sh"] }).catch(() => undefined);
  expect(await waitFor("an answer", which)).toEqual({ bins: { sh: expect.stringMatching(/sh$/) } });
  expect((await row())?.commands).toEqual(["system.which"]);
  await operator.waitForNode((node) => node.nodeId === nodeId && node.commands.includes("dir.list"));
  expect(await operator.invoke(nodeId, "file.stat", { path: product.home })).toMatchObject({ type: "directory" });
});
