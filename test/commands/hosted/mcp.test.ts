// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the config's own variables look like that.
// The life of MCP servers under the compiled app and a node host that forwards to it, with the real Gateway.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { passesFilter } from "../../../src/commands/hosted/mcp/entry.ts";
import { writePrivateFile } from "../../../src/state/files/text.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { freePort } from "../../support/harness/upstream/environment.ts";
import { childrenOf, isRunning } from "../../support/processes.ts";
import { newProduct, setPolicy } from "../../support/product.ts";
import { waitFor } from "../../support/wait.ts";
import { hostedBy, serveEverything } from "./support.ts";

const product = newProduct();
const heard = join(product.home, "heard");
const KEY = "made-up-key-of-a-server";
const faulty = { command: process.execPath, args: [join(import.meta.dir, "faulty-server.ts"), heard], env: { KEY } };
const configure = (servers) =>
  writePrivateFile(product.profile.configPath, JSON.stringify({ nodeHost: { mcp: { servers } } }));
const timesHeard = (text) => readFileSync(heard, "utf8").split(text).length - 1;
const serverPid = () => childrenOf(app.pid).find(({ command }) => command.includes("faulty-server"))?.pid;
let [app, node, operator] = [];

/** Starts a call that is never answered, and waits until the server has it. */
async function hang(options) {
  const before = timesHeard('"hang"');
  const result = node.call("faulty", "hang", {}, options).catch(String);
  await waitFor("the call", () => timesHeard('"hang"') > before);
  return { result };
}

beforeAll(async () => {
  const shared = await sharedGateway();
  const displayName = crypto.randomUUID();
  operator = shared.operator;
  configure({ faulty });
  app = await product.startApp();
  product.startNodeHost({ gateway: shared.gateway, displayName });
  node = hostedBy(operator, (await operator.waitForNode(displayName)).nodeId, () => app.output());
  await node.published("faulty_hang");
}, 240_000);
afterAll(() => product[Symbol.asyncDispose]());

test("the tools of every page are published under safe names, and a change of the list follows", async () => {
  const names = ["flood", "grow", "hang", "misshapen", "refuse", "tool_1_odd_name", "tool_1_odd_name_2"];
  expect((await node.tools()).map(({ name }) => name)).toEqual(names.map((name) => `faulty_${name}`));
  await node.call("faulty", "grow");
  await node.published("faulty_grown");
});

test("a failure has its code, and neither it nor the audit holds a secret", async () => {
  const args = { note: "private words" };
  expect(await node.call("faulty", "misshapen")).toMatchObject({
    code: "MCP_TOOL_ERROR",
    message: expect.stringContaining("count"),
  });
  expect(await node.call("faulty", "refuse", args)).toEqual({ code: "MCP_TOOL_ERROR", message: "*** is no good" });
  const { stdout } = await product.cli(["audit", "--json"]);
  expect(stdout).toContain("mcp.tools.call.v1 faulty refuse");
  for (const secret of [KEY, args.note]) expect(stdout + app.output()).not.toContain(secret);
});

test("the server is told when the Gateway gives up on a call", async () => {
  await (await hang({ timeoutMs: 1500 })).result;
  await waitFor("the cancellation", () => timesHeard("notifications/cancelled") === 1);
});

test("security: deny refuses a call, for all agents or for one", async () => {
  const before = timesHeard("tools/call");
  await setPolicy(product, { defaults: { security: "deny" } });
  expect((await node.call("faulty", "refuse")).message).toContain("security=deny");
  await setPolicy(product, { agents: { guest: { security: "deny" } } });
  const call = { nodeId: node.nodeId, command: "mcp.tools.call.v1", params: { server: "faulty", tool: "refuse" } };
  const asGuest = { ...call, sessionKey: "agent:guest:main", idempotencyKey: crypto.randomUUID() };
  await expect(operator.request("node.invoke", asGuest)).rejects.toThrow("security=deny");
  expect(timesHeard("tools/call")).toBe(before);
  expect((await node.call("faulty", "refuse")).code).toBe("MCP_TOOL_ERROR");
});

test("a pause ends the call and the server, and a resume starts it again", async () => {
  const [pid, { result }] = [serverPid(), await hang()];
  await product.cli(["pause"]);
  expect(isRunning(pid)).toBe(false);
  expect(await result).toMatchObject({ message: expect.stringContaining("paused") });
  await node.withdrawn("faulty_hang");
  expect((await node.call("faulty", "refuse")).message).toContain("paused");
  await product.cli(["resume"]);
  await node.published("faulty_hang");
});

test("a server that floods or dies is started again, and its call is not repeated", async () => {
  const restarted = (pid) =>
    waitFor(
      "a new server",
      async () => serverPid() !== pid && (await node.call("faulty", "refuse")).code === "MCP_TOOL_ERROR",
    );
  const first = serverPid();
  expect((await node.call("faulty", "flood")).code).toBe("MCP_SERVER_UNAVAILABLE");
  await restarted(first);
  const [second, { result }] = [serverPid(), await hang()];
  process.kill(second, "SIGKILL");
  expect((await result).code).toBe("MCP_SERVER_UNAVAILABLE");
  await restarted(second);
  expect([isRunning(first), timesHeard('"flood"')]).toEqual([false, 1]);
});

test("an edit applies at once, and a faulty entry is named and stops no other", async () => {
  configure({
    faulty: { ...faulty, requestTimeoutMs: 2000, toolFilter: { include: ["h*g", "refuse"] } },
    missing: { command: "no-such-program" },
    dies: { command: "sh", args: ["-c", "echo no licence >&2; exit 3"] },
    mute: { command: "sleep", args: ["600"], connectionTimeoutMs: 50 },
    oauth: { url: "http://127.0.0.1:1", auth: "oauth" },
    typo: { command: "x", args: "y" },
    off: { enabled: false },
  });
  const causes = [
    /missing .*no-such-program/,
    /dies .*status 3: no licence/,
    /mute .*within 50 ms/,
    /oauth .*OAuth/,
    /typo .*args/,
  ];
  for (const cause of causes) await app.waitForOutput(cause);
  await waitFor("the filter to apply", async () => (await node.tools()).length === 2);
  expect((await node.call("faulty", "hang")).code).toBe("MCP_TOOL_TIMEOUT");
  expect(app.output()).not.toContain("servers.off");
});

test("a server over HTTP gets its headers, and what it quotes of them is not logged", async () => {
  const authorizations = new Set();
  using refusing = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch({ method, headers }) {
      authorizations.add(`${method} ${headers.get("authorization")}`);
      return new Response(`Who is ${KEY}?`, { status: 500 });
    },
  });
  writePrivateFile(join(product.profile.stateDir, ".env"), `WEB=${KEY}\n`);
  const entry = { url: refusing.url.href, headers: { Authorization: "Bearer ${WEB}" } };
  configure({ old: entry, new: { ...entry, transport: "streamable-http" } });
  for (const name of ["old", "new"]) await app.waitForOutput(new RegExp(`server ${name} is unavailable.*500`));
  expect([...authorizations].sort()).toEqual([`GET Bearer ${KEY}`, `POST Bearer ${KEY}`]);
  expect(app.output()).not.toContain(KEY);
});

test("real servers over both kinds of HTTP are called, and dialled again after a restart", async () => {
  const ports = { sse: freePort(), streamableHttp: freePort() };
  const entries = {
    sse: { url: `http://127.0.0.1:${ports.sse}/sse` },
    streamableHttp: { url: `http://127.0.0.1:${ports.streamableHttp}/mcp`, transport: "streamable-http" },
  };
  for (const message of ["first", "second"]) {
    await using servers = new AsyncDisposableStack();
    for (const server of await Promise.all(Object.entries(ports).map(([mode, port]) => serveEverything(mode, port))))
      servers.adopt(server, () => server.stop());
    if (message === "first") configure(entries);
    for (const name of Object.keys(entries)) {
      const { content } = await waitFor(app.output.bind(app), async () => {
        const result = await node.call(name, "echo", { message });
        return result.content && result;
      });
      expect(content).toEqual([{ type: "text", text: `Echo: ${message}` }]);
    }
  }
  await node.withdrawn("sse_echo");
  await node.withdrawn("streamableHttp_echo");
});

test("servers end however the app does, and the node host has their tools again when it is back", async () => {
  configure({ faulty });
  for (const signal of ["SIGKILL", "SIGTERM"]) {
    await node.published("faulty_hang");
    const pid = serverPid();
    process.kill(app.pid, signal);
    await app.exited;
    await waitFor("the server to end", () => !isRunning(pid));
    await node.withdrawn("faulty_hang");
    app = await product.startApp();
  }
});

test("a filter's star stands for any text, and nothing else is special", () => {
  const passes = (pattern, name) => passesFilter({ include: [pattern], exclude: [] }, name);
  const fitting = [
    ["*", "a/b"],
    ["read_*", "read_"],
    [" a*b*c ", "a-b-b-c"],
    ["a.?", "a.?"],
  ];
  const others = [
    ["read", "read_file"],
    ["ab*ba", "aba"],
    ["a*b*c", "acb"],
    ["a.?", "abc"],
    ["x*", "ax"],
  ];
  expect([...fitting, ...others].filter(([pattern, name]) => passes(pattern, name))).toEqual(fitting);
});
