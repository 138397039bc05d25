// The ways through docs/setup.md. The Gateway is real, and this file's own, since setup changes its config.

import { afterAll, beforeAll, expect, test } from "bun:test";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { withManager } from "../service/support.ts";
import { fromAfar, KEYS, newOwner, setupInTerminal, stepsByName } from "../setup/support.ts";
import { freePort } from "../support/harness/upstream/environment.ts";
import { mergeConfig, type RealGateway, startGateway } from "../support/harness/upstream/gateway.ts";
import { ScriptedModel } from "../support/harness/upstream/scripted-model.ts";
import { linuxTest } from "../support/platform.ts";
import { newProduct } from "../support/product.ts";
import { describeWith } from "../support/programs.ts";
import { scratchDir } from "../support/scratch.ts";
import { SSH_PROGRAMS, startSshd } from "../support/sshd.ts";
import { waitFor } from "../support/wait.ts";

const SLOW_MS = 300_000;
let model: ScriptedModel;
let gateway: RealGateway;

beforeAll(async () => {
  model = new ScriptedModel();
  const strict = { gateway: { trustedProxies: ["127.0.0.1"], nodes: { pairing: { autoApproveLocal: false } } } };
  gateway = await startGateway({
    stateDir: scratchDir(),
    config: mergeConfig(model.config, { tools: null, ...strict }),
  });
}, SLOW_MS);

afterAll(async () => {
  await gateway?.stop();
  await model.stop();
});

const configPath = () => join(gateway.stateDir, "openclaw.json");
const configText = () => readFileSync(configPath(), "utf8");
const config = () => Bun.JSON5.parse(configText());
const pending = async (queue) => (await gateway.operator.request(`${queue}.pair.list`, {})).pending;
const direct = (url = gateway.url) => ["--direct-url", url, "--token-stdin"];
const agentCheck = async (owner) => (await owner.json("doctor")).checks.find(({ name }) => name === "agent");
const policyRecords = async (owner) => (await owner.cli(["audit"])).stdout.match(/^.*\bpolicy\b.*$/gm);
const nodeId = async (owner) => (await owner.json("status")).node.id;

test(
  "at a terminal: questions, a refusal and then consent, after which the agent's plain exec runs here",
  async () => {
    await using stranger = newProduct();
    stranger.startNodeHost({ gateway, displayName: "stranger", execHost: "local" });
    const [{ requestId }] = await waitFor("the stranger's request", async () => {
      const requests = await pending("device");
      return requests.length > 0 && requests;
    });
    await using owner = newOwner();
    const project = join(owner.home, "app");
    mkdirSync(project);
    const before = configText();

    await using first = setupInTerminal(owner);
    await first.answer("Look on the local network", KEYS.down + KEYS.enter);
    await first.answer("wss:// address", gateway.url + KEYS.enter);
    await first.answer("Neither", KEYS.enter);
    await first.answer("Paste the token", gateway.token + KEYS.enter);
    await first.answer("no command runs", KEYS.enter);
    await first.answer("A folder", `~/missing${KEYS.enter}`);
    await first.until("is not a folder that exists");
    await first.answer("A folder", `~/app${KEYS.enter}`);
    await first.answer("Another folder", KEYS.enter);
    await first.answer("Change the Gateway's config?", "n");
    await first.until("Take a change back");
    expect(await first.exited).toBe(0);
    const id = await nodeId(owner);
    expect(first.screen()).toContain("No service manager");
    expect(first.screen()).toMatch(
      new RegExp(
        `Almost ready.*openclaw config set tools.exec.node ${id}\\s+openclaw config set tools.exec.host node`,
        "s",
      ),
    );
    expect(first.screen()).not.toContain(gateway.token);
    expect(configText()).toBe(before);
    expect((await pending("device")).map((request) => request.requestId)).toEqual([requestId]);
    expect(await agentCheck(owner)).toMatchObject({
      status: "warning",
      detail: expect.stringContaining("do not come here"),
    });

    await using second = setupInTerminal(owner, ["--policy", "full", "--folder", "app"]);
    await second.answer("Look on the local network", KEYS.enter);
    await second.answer("Change the Gateway's config?", KEYS.enter);
    await second.until("Take a change back");
    expect(await second.exited).toBe(0);
    expect(second.screen()).toMatch(/A command sent through the Gateway ran here\.\s+Ready\./);
    expect(config().tools.exec).toEqual({ host: "node", node: id });
    expect((await agentCheck(owner)).status).toBe("ok");

    const files = () => [configText(), readFileSync(owner.profile.configPath, "utf8")];
    const [written, changes] = [files(), await policyRecords(owner)];
    const { result } = await owner.setup([...direct(), "--policy", "full", "--folder", "app"], gateway.token);
    expect(result).toMatchObject({ ready: true, policy: "full", folders: [project] });
    expect(result.steps.filter(({ status }) => status === "changed")).toEqual([]);
    expect((await owner.setup(["--direct-url", gateway.url])).gateway.status).toBe("ok");
    expect([files(), await policyRecords(owner)]).toEqual([written, changes]);

    const command = `cd ${project} && echo made > note.txt && echo $HOME`;
    const { results } = await model.runTurn(gateway.operator, [{ name: "exec", arguments: { command } }], 200_000);
    expect(results).toEqual([expect.stringContaining(owner.home)]);
    expect(readFileSync(join(project, "note.txt"), "utf8")).toBe("made\n");
    expect((await owner.cli(["audit", "--agent", "main"])).stdout).toContain("note.txt");
  },
  SLOW_MS,
);

test(
  "a node's setup code pairs the app for good, and the config is left to the owner",
  async () => {
    await using owner = newOwner();
    const code = await gateway.operator.setupCode(gateway.url);
    const before = configText();
    const { result, agent, proof } = await owner.setup(["--pair-stdin"], `oc-pair://${code}\n`);
    const id = await nodeId(owner);
    expect([result.ready, agent.status, proof.status]).toEqual([false, "todo", "skipped"]);
    expect(agent.commands).toContain(`openclaw config set tools.exec.node ${id}`);
    expect(configText()).toBe(before);

    await owner.cli(["restart"]);
    expect((await owner.setup([])).pairing.status).toBe("ok");
    expect((await owner.setup(["--pair-stdin"], code)).gateway.status).toBe("ok");
    expect((await owner.json("status")).primary.connection.state).toBe("connected");
    await gateway.operator.waitForNode(id);
    expect((await gateway.operator.runOnNode(id, ["/bin/echo", "paired"], { cwd: "/" })).stdout).toBe("paired\n");

    await using latecomer = newOwner();
    const { exitCode, stderr } = await latecomer.cli(["setup", "--yes", "--pair-stdin"], { stdin: code });
    expect([exitCode, stderr]).toEqual([3, expect.stringContaining("wrong, used or expired")]);
  },
  SLOW_MS,
);

test(
  "with a phone's setup code it names each approval and waits, and goes on after an interruption",
  async () => {
    await using owner = newOwner();
    const params = { includeQr: false, publicUrl: gateway.url };
    const { setupCode } = await gateway.operator.request("device.pair.setupCode", params);
    const interrupted = owner.start("openclaw-mac", ["setup", "--yes", "--pair-stdin"], { stdin: setupCode });
    const [, requestId] = await interrupted.waitForOutput(/run: openclaw devices approve ([\w-]+)/);
    process.kill(interrupted.pid, "SIGINT");
    expect(await interrupted.finished()).toMatchObject({
      exitCode: 3,
      stderr: expect.stringContaining("run setup again"),
    });

    const resumed = owner.start("openclaw-mac", ["setup", "--yes", "--json"]);
    await gateway.operator.request("device.pair.approve", { requestId });
    await resumed.waitForOutput(/run: openclaw nodes pending/);
    const id = await nodeId(owner);
    const own = (await pending("node")).find((request) => request.nodeId === id);
    await gateway.operator.request("node.pair.approve", { requestId: own.requestId });
    expect(stepsByName((await resumed.finished()).stdout).pairing.status).toBe("changed");
  },
  SLOW_MS,
);

linuxTest(
  "from afar one approval is enough, the agent's own override is corrected, and the service takes over",
  async () => {
    const { hash } = await gateway.operator.request("config.get", {});
    const entries = { main: { tools: { exec: { host: "gateway" }, deny: ["web_search", "group:runtime"] } } };
    await gateway.operator.request("config.patch", { raw: JSON.stringify({ agents: { entries } }), baseHash: hash });
    using proxy = await fromAfar(gateway.port);
    await using owner = newOwner(withManager("systemctl"));
    const earlier = await owner.startApp();
    const args = ["setup", "--yes", "--json", "--policy", "ask", ...direct(proxy.url)];
    const setup = owner.start("openclaw-mac", args, { stdin: gateway.token });
    // The stand-in for systemctl only records, so the unit is started here.
    await waitFor("the unit's start", () => owner.changes().some((call) => call.includes("restart")));
    expect((await earlier.exited).exitCode).toBe(0);
    const service = await owner.startApp();
    const [, requestId] = await setup.waitForOutput(/run: openclaw devices approve ([\w-]+)/);
    await gateway.operator.request("device.pair.approve", { requestId });
    const { stdout, stderr } = await setup.finished();
    expect(stderr.match(/Waiting for approval/g)).toHaveLength(1);
    expect(stepsByName(stdout)).toMatchObject({
      result: { ready: false, policy: "ask" },
      service: { status: "changed" },
      agent: { status: "todo", commands: [`openclaw config set agents.entries.main.tools.deny '["web_search"]'`] },
      proof: { status: "ok" },
    });
    expect([config().agents.entries.main.tools.exec.host, config().tools.exec.node]).toEqual([
      "node",
      await nodeId(owner),
    ]);
    expect(await agentCheck(owner)).toMatchObject({ status: "warning", detail: expect.stringContaining("tools.deny") });

    const calls = owner.changes();
    expect((await owner.setup([])).service.status).toBe("ok");
    expect([owner.changes(), (await owner.json("start")).pid]).toEqual([calls, service.pid]);
  },
  SLOW_MS,
);

test(
  "it finds a Gateway on this machine, and keeps the comments of the config that they share",
  async () => {
    const commented = JSON.stringify(
      mergeConfig(config(), { agents: { entries: { main: { tools: null } } } }),
      null,
      2,
    );
    writeFileSync(configPath(), `// Mine\n${commented}`);
    await waitFor(
      "the Gateway's reload",
      async () => (await gateway.operator.request("config.get", {})).config.agents.entries.main.tools === undefined,
    );
    await using owner = newOwner(newProduct({ PATH: scratchDir(), OPENCLAW_CONFIG_PATH: configPath() }));
    const refused = await owner.setup(["--no-gateway-config", "--no-service"]);
    expect([refused.result.ready, configText()]).toEqual([false, `// Mine\n${commented}`]);
    const { result, agent } = await owner.setup(["--no-service", "--policy", "deny"]);
    expect([result.ready, agent.status]).toEqual([true, "changed"]);
    expect(configText()).toBe(
      `// Mine\n${commented}`.replace(JSON.parse(commented).tools.exec.node, await nodeId(owner)),
    );
  },
  SLOW_MS,
);

describeWith(SSH_PROGRAMS, "through a real sshd", () => {
  test(
    "nothing is left to approve by hand, and a second run leaves the tunnel alone",
    async () => {
      await using sshd = await startSshd();
      await using owner = newOwner(newProduct(sshd.env));
      const route = ["--ssh-target", sshd.target, "--identity", sshd.identity, "--remote-port", String(gateway.port)];
      const args = [...route, "--local-port", String(freePort()), "--token-stdin", "--no-service"];
      expect(await owner.setup(args, gateway.token)).toMatchObject({
        result: { ready: true },
        proof: { status: "ok" },
      });
      expect((await owner.setup(args, gateway.token)).gateway.status).toBe("ok");
    },
    SLOW_MS,
  );
});
