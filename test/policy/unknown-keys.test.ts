import { expect, test } from "bun:test";
import { parseReplacement } from "../../src/policy/document.ts";
import { looseningOf } from "../../src/policy/remote-lock.ts";
import { startAppNode } from "../support/app-node.ts";
import { askApp, storedIn } from "../support/exec.ts";
import { withApprovals } from "../support/product.ts";

const FUTURE = {
  version: 1,
  later: { top: [1] },
  socket: { later: 2 },
  defaults: { security: "allowlist", later: 3 },
  agents: {
    main: {
      later: 4,
      allowlist: [{ pattern: "uname", later: 5 }],
      mcpTools: [{ server: "s", tool: "t", source: "allow-always", addedAt: 1, later: 6 }],
    },
  },
};

test("unknown keys survive a noted use and a round trip through the real Gateway, which is shown none", async () => {
  await using node = await startAppNode();
  const { product, operator, nodeId } = node;
  await withApprovals(product, (store) =>
    store.update(({ document }, save) => save({ ...FUTURE, socket: { ...document.socket, ...FUTURE.socket } })),
  );
  const stored = async () => JSON.parse((await storedIn(product)).json);
  expect(await askApp(product, ["uname"])).toMatchObject({ ok: true });
  expect((await stored()).agents.main.allowlist[0].lastUsedAt).toBeNumber();
  expect(await stored()).toMatchObject(FUTURE);

  const { file, hash } = await operator.request("exec.approvals.node.get", { nodeId });
  expect(JSON.stringify(file)).not.toContain("later");
  file.defaults.ask = "always";
  await operator.request("exec.approvals.node.set", { nodeId, file, baseHash: hash });
  expect(await stored()).toMatchObject({ ...FUTURE, defaults: { ...FUTURE.defaults, ask: "always" } });
});

test("under the remote lock an unknown key may stay, but not come or change", () => {
  const documentOf = (file) => parseReplacement(file).value;
  expect(looseningOf(documentOf(FUTURE), documentOf(FUTURE))).toBeUndefined();
  for (const change of [{ later: 0 }, { other: 0 }])
    expect(looseningOf(documentOf(FUTURE), documentOf({ ...FUTURE, ...change }))).toContain("is not known here");
});
