import { expect, test } from "bun:test";
import { stubbornFamily } from "../support/exec.ts";
import { nodeErrorOf } from "../support/harness/upstream/operator.ts";
import { pairedNode } from "./support.ts";

test("a command that the app's stop cuts short is not reported as denied", async () => {
  await using node = await pairedNode();
  const family = stubbornFamily();
  const reply = node.operator.runOnNode(node.nodeId, family.argv, { approval: "never" }).catch(nodeErrorOf);
  await family.started();
  await node.app.stop();
  expect(await reply).toMatchObject({ code: "UNAVAILABLE", message: expect.stringContaining("may have run") });
  expect(node.frames.filter(({ params }) => params?.event === "exec.denied")).toEqual([]);
});
