// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the config's own variables look like that.
// One set-up under upstream's real node host and our three nodes, with the real Gateway, its agent and a real MCP server.

import { afterAll, beforeAll, expect, test } from "bun:test";
import { chmodSync } from "node:fs";
import { cpus, totalmem } from "node:os";
import { join } from "node:path";
import { writePrivateFile } from "../../../src/state/files/text.ts";
import { nodeStatus } from "../../support/app-node.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { OFFLINE_CONFIG } from "../../support/harness/upstream/gateway.ts";
import { startUpstreamNodeHost } from "../../support/harness/upstream/node-host.ts";
import { deferredCall, execCall } from "../../support/harness/upstream/scripted-model.ts";
import { newProduct } from "../../support/product.ts";
import { scratchDir } from "../../support/scratch.ts";
import { waitFor } from "../../support/wait.ts";
import { everything, hostedBy } from "./support.ts";

const OURS = ["app", "forwarding", "local"];
/** By name: front matter as people write it. */
const SKILLS = {
  greet: "name: greet\ndescription: Greets the owner.",
  colon: "name: colon\ndescription: Use when: the owner asks # or not\nsummary: also: this",
  bracket: "name: 'bracket'\ndescription: [beta] Does it",
  folded: 'name: folded\ndescription: >-\n  Two\n  lines\nmetadata:\n  { "openclaw": { "emoji": "x", }, }',
  windows: '# mine\r\nname: windows \r\ndescription: "Quoted \\"so\\"" # why',
};
const running = new AsyncDisposableStack();
const nodes = {};

async function setUp(stateDir, home, config) {
  const write = (path, text) => [writePrivateFile(path, text), chmodSync(path, 0o700)];
  const env = { GIVEN: "${PLACE}", NUMBER: 1, GH_TOKEN: "made-up", NODE_OPTIONS: "--bad" };
  const servers = { "all.of it": { ...(await everything()), env, toolFilter: { exclude: ["*-resource*"] } } };
  const vars = { PLACE: "config", MOOD: "glad in ${PLACE}", PAGER: "blocked" };
  write(join(stateDir, "openclaw.json"), JSON.stringify({ ...config, env: { vars }, nodeHost: { mcp: { servers } } }));
  write(join(stateDir, ".env"), "PLACE=dotenv\n");
  for (const [name, fields] of Object.entries(SKILLS))
    write(join(stateDir, "skills", name, "SKILL.md"), `\ufeff---\n${fields}\n---\nRun ./greet.sh.\n`);
  write(join(stateDir, "skills/greet/greet.sh"), '#!/bin/sh\necho "$(mine), $PLACE, $MOOD, ${PAGER:-no pager}"\n');
  write(join(home, ".local/bin/mine"), "#!/bin/sh\necho hello\n");
}

beforeAll(async () => {
  const { gateway, operator } = await sharedGateway();
  const [withApp, alone, stateDir] = [running.use(newProduct()), running.use(newProduct()), scratchDir()];
  const remote = { transport: "direct", url: gateway.url, token: gateway.token };
  await setUp(withApp.profile.stateDir, withApp.home, { gateway: { mode: "remote", remote } });
  await setUp(alone.profile.stateDir, alone.home, {});
  await setUp(stateDir, join(stateDir, "home"), OFFLINE_CONFIG);
  const names = Object.fromEntries(["upstream", "forwarding", "local"].map((kind) => [kind, crypto.randomUUID()]));
  const upstream = await startUpstreamNodeHost({ gateway, stateDir, displayName: names.upstream });
  running.defer(() => upstream.stop());
  const app = await withApp.startApp();
  const forwarding = withApp.startNodeHost({ gateway, displayName: names.forwarding });
  const local = alone.startNodeHost({ gateway, displayName: names.local, execHost: "local" });
  names.app = await waitFor("the app's node", async () => (await nodeStatus(withApp)).id);
  const processes = { upstream, app, forwarding, local };
  for (const [kind, name] of Object.entries(names))
    nodes[kind] = hostedBy(operator, (await operator.waitForNode(name)).nodeId, () => processes[kind].output());
  for (const node of Object.values(nodes)) await node.published("all_of_it_echo");
}, 240_000);
afterAll(() => running.disposeAsync());

test.each(OURS)("%s: publishes the same tools, and statistics of the same machine", async (kind) => {
  const mcpTools = async (node) => (await node.tools()).filter(({ pluginId }) => pluginId === "node-mcp");
  expect(await mcpTools(nodes[kind])).toEqual(await mcpTools(nodes.upstream));
  const statsOf = (node) => waitFor("statistics", async () => (await node.describe()).hostStats, 70_000);
  const stats = await statsOf(nodes[kind]);
  expect(stats).toMatchObject({ cpuCount: cpus().length, memoryTotalBytes: totalmem() });
  expect(stats.diskAvailableBytes).toBeWithin(1, stats.diskTotalBytes + 1);
  expect(stats.memoryFreeBytes).toBeWithin(1, stats.memoryTotalBytes);
});

test.each([
  ["text", "echo", { message: "hello" }],
  ["too much text", "echo", { message: `x${"é".repeat(600_000)}` }],
  ["a picture", "get-tiny-image", {}],
  ["a structure", "get-structured-content", { location: "Chicago" }],
  ["the tool's own error", "get-sum", { a: "one" }],
])("a call that gives %s gives the same", async (_name, tool, args) => {
  const [theirs, ...ours] = await Promise.all(
    ["upstream", ...OURS].map((kind) => nodes[kind].call("all.of it", tool, args)),
  );
  expect(theirs.content).toBeArray();
  // A failure would otherwise spend minutes on the difference of two megabytes.
  const brief = (result) => JSON.parse(JSON.stringify(result).replace(/é+/, (run) => `${run.length} times`));
  for (const result of ours) expect(brief(result)).toEqual(brief(theirs));
});

test.each([
  ["MCP_SERVER_UNAVAILABLE", "absent", "echo"],
  ["MCP_TOOL_UNAVAILABLE", "all.of it", "get-resource-links"],
  ["INVALID_REQUEST", "all.of it", " "],
  ["INVALID_REQUEST", "all.of it", "echo", ["no object"]],
])("a call is refused with the same code: %s", async (code, ...call) => {
  for (const node of Object.values(nodes)) expect(await node.call(...call)).toMatchObject({ code });
});

test("a server gets what its entry sets, and neither the rest of .env nor our token", async () => {
  for (const node of Object.values(nodes)) {
    const env = JSON.parse((await node.call("all.of it", "get-env")).content[0].text);
    expect(env).toMatchObject({ GIVEN: "dotenv", NUMBER: "1", GH_TOKEN: "made-up" });
    expect(["PLACE", "NODE_OPTIONS", "OPENCLAW_GATEWAY_TOKEN"].filter((name) => name in env)).toEqual([]);
  }
});

test("the agent sees each node's skills, reads one, runs its script, and calls an MCP tool", async () => {
  const { model, operator } = await sharedGateway();
  const all = Object.values(nodes);
  const locator = ({ nodeId }, name) => `node://${nodeId}/skills/${name}`;
  const steps = all.flatMap((node) => [
    { name: "read", arguments: { path: `${locator(node, "greet")}/SKILL.md` } },
    execCall(node.nodeId, "./greet.sh", { workdir: locator(node, "greet") }),
  ]);
  const { results, messages } = await model.runTurn(operator, steps, 230_000);
  for (const node of all)
    for (const name of Object.keys(SKILLS)) expect(JSON.stringify(messages)).toContain(locator(node, name));
  const printed = ["Run ./greet.sh.", ", dotenv, glad in dotenv, no pager"];
  expect(results).toEqual(all.flatMap(() => printed.map((text) => expect.stringContaining(text))));
  // Of upstream's this is not asked: a login shell's profile may replace its PATH.
  expect(results.slice(2).filter((text) => text.includes("hello,"))).toHaveLength(OURS.length);

  // The Gateway tells apart the tools that several nodes have.
  const search = { name: "tool_search", arguments: { query: "get-sum", limit: 20 } };
  const sums = all.map((_, index) => ([found]) => {
    const names = new Set(found.match(/[\w-]*get-sum/g)?.filter((name) => name.includes("all_of_it")));
    return deferredCall([...names][index], { a: 20, b: 22 });
  });
  const second = await model.runTurn(operator, [search, ...sums]);
  expect(second.results.slice(1)).toEqual(all.map(() => expect.stringContaining("is 42")));
}, 360_000);
