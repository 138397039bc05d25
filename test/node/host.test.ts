import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { connectGateway } from "../../src/gateway/connection.ts";
import { ASK_ON_MISS, stubbornFamily, traced } from "../support/exec.ts";
import { nodeErrorOf } from "../support/harness/upstream/operator.ts";
import { execCall } from "../support/harness/upstream/scripted-model.ts";
import { PRINT_ANCESTORS } from "../support/processes.ts";
import { setPolicy } from "../support/product.ts";
import { scratchDir } from "../support/scratch.ts";
import { waitFor } from "../support/wait.ts";
import { pairedNode } from "./support.ts";

// The real Gateway fails calls that overlap a change of pairing, so every node is paired first and stays connected.
const nodes = {};
const appOnlyDir = scratchDir();
beforeAll(async () => {
  nodes.app = await pairedNode();
  nodes.local = await pairedNode({ execHost: "local" });
  nodes.asking = await pairedNode({ policy: ASK_ON_MISS });
  nodes.appPath = await pairedNode({ policy: ASK_ON_MISS, appEnv: { PATH: `${appOnlyDir}:/usr/bin:/bin` } });
  nodes.watched = await pairedNode();
  nodes.losingApp = await pairedNode();
}, 300_000);
afterAll(() => Promise.all(Object.values(nodes).map((node) => node[Symbol.asyncDispose]())));

// The tests overlap, so that the 25 s command costs no time of its own.
describe.concurrent("the node host and the real Gateway", () => {
  test("a command that outlasts upstream's 20 s returns its output", async () => {
    const node = nodes.app;
    const argv = ["/bin/sh", "-c", "echo begun; sleep 25; echo ended"];
    const result = await node.operator.runOnNode(node.nodeId, argv, { timeoutMs: 100_000 });
    expect(result).toMatchObject({ exitCode: 0, stdout: "begun\nended\n" });
  });

  test("under full/off the real agent gets the output of a descendant of our app", async () => {
    const node = nodes.app;
    const { results } = await node.model.runTurn(node.operator, [execCall(node.name, PRINT_ANCESTORS)]);
    expect(results).toEqual([expect.stringMatching(new RegExp(`^${node.app.pid}$`, "m"))]);
  });

  test("under allowlist/on-miss the real agent's command waits for a decision at the Gateway", async () => {
    const node = nodes.asking;
    const { operator, model, nodeId } = node;
    const decisions = ["deny", "allow-once", "allow-always"];
    const asked = [];
    const stopAnswering = operator.onEvent((event, { id, request } = {}) => {
      if (event !== "exec.approval.requested" || request.nodeId !== nodeId) return;
      void operator.request("exec.approval.resolve", { id, decision: decisions[asked.length] ?? "deny" });
      asked.push(request.command);
    });
    const denied = traced();
    const commands = [`touch ${denied.path}`, "expr 40 + 1", "expr 40 + 2", "expr 40 + 2"];
    const steps = commands.map((command) => execCall(node.name, command, { workdir: node.product.home }));
    const { results } = await model.runTurn(operator, steps).finally(stopAnswering);
    expect(results).toEqual([/denied/i, /^41$/m, /^42$/m, /^42$/m].map((pattern) => expect.stringMatching(pattern)));
    expect(asked).toEqual(commands.slice(0, 3).map((command) => expect.stringContaining(command)));
    expect(denied.ran()).toBe(false);
  });

  test("a program that only the app's PATH has is found, prepared and run", async () => {
    const { operator, nodeId, product } = nodes.appPath;
    const program = join(appOnlyDir, "only-in-app");
    writeFileSync(program, "#!/bin/sh\necho found\n", { mode: 0o755 });
    const { payload } = await operator.request("node.invoke", {
      nodeId,
      command: "system.which",
      params: { bins: ["only-in-app"] },
      idempotencyKey: "which",
    });
    expect(payload).toEqual({ bins: { "only-in-app": program } });
    const approved = { approval: "allow-once", agentId: "main", cwd: product.home };
    expect(await operator.runOnNode(nodeId, ["only-in-app"], approved)).toMatchObject({ stdout: "found\n" });
  });

  test("the Gateway accepts exec.finished and exec.denied, each sent before its result", async () => {
    const node = nodes.watched;
    node.frames.length = 0;
    await node.operator.runOnNode(node.nodeId, ["/bin/sh", "-c", "echo out; exit 3"]);
    await setPolicy(node.product, { defaults: { security: "deny" } });
    expect((await node.operator.runOnNode(node.nodeId, ["true"]).catch(nodeErrorOf)).code).toBe("SYSTEM_RUN_DENIED");

    const sent = node.frames.filter(
      ({ method, params }) =>
        (method === "node.event" && !["node.host.stats", "pairing.check"].includes(params.event)) ||
        method === "node.invoke.result",
    );
    const order = sent.map(({ method, params }) => params.event ?? method);
    expect(order).toEqual(["exec.finished", "node.invoke.result", "exec.denied", "node.invoke.result"]);
    expect(JSON.parse(sent[0].params.payloadJSON)).toMatchObject({ exitCode: 3, success: false, output: "out" });
    for (const event of [sent[0], sent[2]]) {
      const answer = await waitFor("the answer", () => node.frames.find((f) => f.type === "res" && f.id === event.id));
      // An event that matches no run is answered with `handled: false` and a reason.
      expect(answer).toMatchObject({ ok: true });
      expect(answer.payload).toEqual({ ok: true });
    }
  });

  describe.each(["app", "local"])("with --exec-host %s", (execHost) => {
    /** A running family whose caller has left, or nothing if the Gateway sent no cancel for it. */
    async function cancelledFamily(node) {
      const family = stubbornFamily();
      // The Gateway cancels when a caller of this kind leaves.
      const caller = await connectGateway({
        endpoint: { url: node.gateway.url },
        auth: { token: node.gateway.token },
        params: {
          role: "operator",
          scopes: ["operator.admin"],
          client: { id: "cli", mode: "cli", version: "1", platform: process.platform },
        },
      });
      const call = { nodeId: node.nodeId, command: "system.run", params: { command: family.argv }, timeoutMs: 600_000 };
      const idempotencyKey = crypto.randomUUID();
      caller.request("node.invoke", { ...call, idempotencyKey }, { timeoutMs: 600_000 }).catch(() => {});
      await family.started();
      expect(await family.survivors()).toHaveLength(2);
      caller.close();
      const { payload } = node.frames.find((frame) => frame.payload?.idempotencyKey === idempotencyKey);
      const isCancel = (frame) => frame.payload?.invokeId === payload.id && frame.event === "node.invoke.cancel";
      return waitFor("the cancel", () => node.frames.some(isCancel) && family, 10_000).catch(() => undefined);
    }

    test("node.invoke.cancel ends the whole process group", async () => {
      const node = nodes[execHost];
      // The Gateway drops its events while it writes a pairing, as it does for the tests beside this one.
      const family = await waitFor("the Gateway to send a cancel", () => cancelledFamily(node));
      await family.ended();
      expect(await node.operator.runOnNode(node.nodeId, ["true"])).toMatchObject({ success: true });
    });

    test("the Gateway's deadline ends the whole process group", async () => {
      const node = nodes[execHost];
      const family = stubbornFamily();
      const call = node.operator.invoke(node.nodeId, "system.run", { command: family.argv }, { timeoutMs: 20_000 });
      expect((await call.catch(nodeErrorOf)).code).toBe("TIMEOUT");
      await family.ended();
    });
  });

  test("a lost app and an absent app are two errors, and the host never runs the command itself", async () => {
    const node = nodes.losingApp;
    const run = (argv) => node.operator.runOnNode(node.nodeId, argv).catch(nodeErrorOf);
    const unavailable = (text) => ({ code: "UNAVAILABLE", message: expect.stringMatching(text) });
    const family = stubbornFamily();
    const lost = run(family.argv);
    await family.started();
    process.kill(node.app.pid, "SIGKILL");
    expect(await lost).toEqual(unavailable(/^COMPANION_APP_UNAVAILABLE: .*reply was lost/));
    await node.app.exited;

    const command = traced();
    expect(await run(command.argv)).toEqual(unavailable(/^COMPANION_APP_UNAVAILABLE: .*unreachable\n.*Start the app/));
    await node.product.startApp();
    expect(await run(["true"])).toMatchObject({ success: true });
    expect(command.ran()).toBe(false);
  });
});
