// The commands and permissions here are stand-ins, to reach what no Linux desktop can: a grant that changes, a result of any size.
import { afterAll, beforeAll, expect, test } from "bun:test";
import * as z from "zod/mini";
import { Identity } from "../../../src/app/identity.ts";
import { AppNode } from "../../../src/app/node/app-node.ts";
import { Primary } from "../../../src/app/primary/primary.ts";
import { CommandTable } from "../../../src/commands/table.ts";
import { Judge } from "../../../src/exec/judge.ts";
import { writePrivateFile } from "../../../src/state/files/text.ts";
import { State } from "../../../src/state/state.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { nodeErrorOf, type Operator } from "../../support/harness/upstream/operator.ts";
import { newProduct } from "../../support/product.ts";
import { waitFor } from "../../support/wait.ts";

const granted = { screenRecording: true };
const connections: AbortSignal[] = [];
const holds: PromiseWithResolvers<void>[] = [];
const canvasClients: AbortSignal[] = [];
let changed: () => void;
let state: State;
let primary: Primary;
let node: AppNode;
let operator: Operator;
let id: string;

const row = async () => (await operator.nodes()).find(({ nodeId }) => nodeId === id);
const invoke = (command: string, params?: object) =>
  operator.request("node.invoke", { nodeId: id, command, params, idempotencyKey: crypto.randomUUID() });

function held(signal: AbortSignal): Promise<void> {
  const hold = Promise.withResolvers<void>();
  signal.addEventListener("abort", () => hold.reject(signal.reason));
  holds.push(hold);
  return hold.promise;
}

beforeAll(async () => {
  const { gateway } = await sharedGateway();
  operator = gateway.operator;
  const { profile, env } = newProduct();
  const remote = { transport: "direct", url: gateway.url, token: gateway.token };
  writePrivateFile(profile.configPath, JSON.stringify({ gateway: { mode: "remote", remote } }));
  state = new State(profile, env);
  const identity = new Identity(state);
  primary = new Primary({ state, identity, attachOnly: true });
  const schema = z.any();
  const entries = [
    {
      name: "screen.snapshot",
      effect: "reads-screen",
      schema,
      attach: ({ signal }) => void connections.push(signal),
      run: async ({ size }, { client }) => ({ base64: "A".repeat(size), url: client.address }),
    },
    { name: "system.notify", effect: "notifies", schema, run: (_params, { signal }) => held(signal) },
    {
      name: "canvas.present",
      effect: "shows-canvas",
      schema,
      attach: ({ signal }) => void canvasClients.push(signal),
      run: (_params, { signal }) => held(signal),
    },
    { name: "canvas.hide", effect: "shows-canvas", schema, run: async () => undefined },
    { name: "camera.list", effect: "uses-camera", schema, run: async () => ({}) },
  ];
  const commands = new CommandTable(entries, { origin: "app-node", settings: state.settings.current });
  const watch = (listener: () => void) => {
    changed = listener;
    return () => {};
  };
  const permissions = { check: async () => ({ ...granted }), request: async () => false, watch };
  node = new AppNode({ judge: new Judge(state), identity, primary, commands, permissions });
  id = (await identity.device()).id;
  await operator.waitForNode(id);
  await waitFor("the approval to be seen", () => node.status().state === "connected");
});

afterAll(async () => {
  await Promise.all([node.stop(), primary.stop()]);
  state[Symbol.dispose]();
});

test("media travels once, nothing is sent for no payload, and a result above the limit is named", async () => {
  const media = await invoke("screen.snapshot", { size: 4 });
  expect(media.payload).toEqual({ base64: "AAAA", url: expect.stringMatching(/^ws:\/\/127/) });
  expect(media.payloadJSON).toBeFalsy();
  const nothing = await invoke("canvas.hide");
  expect([nothing.ok, nothing.payload ?? null, nothing.payloadJSON ?? null]).toEqual([true, null, null]);
  expect(nodeErrorOf(await invoke("screen.snapshot", { size: 25 * 1024 * 1024 }).catch((error) => error))).toEqual({
    code: "UNAVAILABLE",
    message: expect.stringMatching(/^PAYLOAD_TOO_LARGE: /),
  });
});

test("reconnects for a changed permission", async () => {
  expect((await row())?.permissions).toEqual({ screenRecording: true });
  granted.screenRecording = false;
  changed();
  await waitFor("the new map", async () => (await row())?.permissions?.screenRecording === false);
});

test("follows a switch: on needs a new approval, off does not", async () => {
  await state.settings.set("camera.enabled", true);
  const command = await waitFor("a request", () => node.status().approveCommand);
  expect(node.status().state).toBe("connected");
  expect((await row())?.commands).not.toContain("camera.list");
  await operator.request("node.pair.approve", { requestId: command.split(" ").at(-1) });
  await waitFor("the command", async () => (await row())?.commands.includes("camera.list"));
  await state.settings.set("camera.enabled", false);
  await operator.waitForNode((row) => row.nodeId === id && !row.commands.includes("camera.list"));
});

test("a switch ends its own commands at once, and no others", async () => {
  await waitFor("the node", () => node.status().state === "connected");
  const unrelated = invoke("system.notify", { title: "held" });
  await waitFor("the first call", () => holds.length === 1);
  const switched = invoke("canvas.present", {}).catch(nodeErrorOf);
  await waitFor("the second call", () => holds.length === 2);
  const client = canvasClients.at(-1);
  await state.settings.set("canvas.enabled", false);
  const off = { code: "UNAVAILABLE", message: expect.stringMatching(/^CANVAS_DISABLED/) };
  expect([await switched, client?.aborted]).toEqual([off, true]);
  expect(await invoke("canvas.hide").catch(nodeErrorOf)).toEqual(off);
  holds[0]?.resolve();
  expect((await unrelated).ok).toBe(true);
  await operator.waitForNode((row) => row.nodeId === id && !row.commands.includes("canvas.hide"));
});

test("a pause ends the connection that a command was given", async () => {
  const signal = await waitFor("a connection", () => connections.find(({ aborted }) => !aborted));
  primary.pause(true);
  await waitFor("its end", () => signal.aborted);
  expect(node.status().state).toBe("disconnected");
});
