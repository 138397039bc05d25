// Crowds the four sockets of an app that has a real display, which its bridge needs.
import { readFileSync } from "node:fs";
import { runInApp } from "../src/api/exec-client.ts";
import { callApp } from "../src/api/operation-client.ts";
import { SOCKETS } from "../src/api/operations.ts";
import { codeOf, messageOf, relayed } from "../src/base/failure.ts";
import { bridgeSocketPath } from "../src/bridge/protocol.ts";
import { exchange } from "../src/ipc/client.ts";
import { SettingsFile } from "../src/state/settings.ts";
import { startDisplay } from "../test/support/display.ts";
import { newProduct, withApprovals } from "../test/support/product.ts";
import { waitFor } from "../test/support/wait.ts";
import type { Crowding } from "./invariants.ts";

export const CROWD = 1000;
/** The app turns the oldest connections away, so each wave brings the crowd back to its full size. */
const WAVES = 3;
const HONEST_CALLS_AFTER_WAVE = 5;
/** Less than the 15 s after which the app drops the crowd anyway. */
const PATIENCE_MS = 10_000;
const UNFINISHED_REQUEST = Buffer.alloc(48 * 1024, " ");

interface Door {
  name: string;
  path: string;
  ask(): Promise<unknown>;
}

export async function crowdSockets(): Promise<{ crowdings: Crowding[]; peakMiB: number }> {
  await using display = await startDisplay();
  await using product = newProduct(display.env);
  const settings = new SettingsFile(product.profile);
  await settings.set("bridge.clients", [process.execPath]);
  await settings.set("bridge.enabled", true);
  const app = await product.startApp(["--attach-only"]);
  await app.waitForOutput(/The bridge listens/);

  const { profile } = product;
  const socket = await withApprovals(product, (store) => store.socket());
  const control = {
    path: SOCKETS.control.pathIn(profile.profileDir),
    timeoutMs: PATIENCE_MS,
    maxReplyBytes: SOCKETS.control.maxFrameBytes,
  };
  const bridge = { ...control, path: bridgeSocketPath(profile, settings.current()), framing: "eof" } as const;
  const doors: Door[] = [
    {
      name: "exec",
      path: socket.path,
      async ask() {
        const call = { socket, promptSeconds: 0, signal: AbortSignal.timeout(PATIENCE_MS) };
        const outcome = await runInApp({ command: ["/bin/true"], cwd: product.home, agentId: "main" }, call);
        if (!outcome.ok) throw relayed(outcome.error.reason ?? outcome.error.code, outcome.error.message);
      },
    },
    { name: "control", path: control.path, ask: () => callApp(product, "status", {}, { timeoutMs: PATIENCE_MS }) },
    {
      name: "admin",
      path: SOCKETS.admin.pathIn(profile.profileDir),
      ask: () => callApp(product, "node.status", {}, { timeoutMs: PATIENCE_MS }),
    },
    {
      name: "bridge",
      path: bridge.path,
      async ask() {
        const reply = await exchange({ ...bridge, request: '{"permissionsStatus":{}}' });
        if (!("permissionsStatus" in JSON.parse(reply)))
          throw relayed(reply.includes("serverBusy") ? "busy" : "refused", reply);
      },
    },
  ];
  const crowdings = await Promise.all(doors.map(crowd));
  const peakKiB = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${app.pid}/status`, "utf8"))?.[1];
  return { crowdings, peakMiB: Math.round(Number(peakKiB) / 1024) };
}

async function crowd({ name, path, ask }: Door): Promise<Crowding> {
  const seen: Crowding = { socket: name, served: 0, busy: 0, failures: [], slowestMs: 0 };
  const askHonestly = async (): Promise<void> => {
    const started = performance.now();
    await ask().then(
      () => seen.served++,
      (error: unknown) => (codeOf(error) === "busy" ? seen.busy++ : seen.failures.push(messageOf(error))),
    );
    seen.slowestMs = Math.max(seen.slowestMs, performance.now() - started);
  };

  const held = new Map<Bun.Socket, "idle" | "slow">();
  const handlers = { data() {}, close: (socket: Bun.Socket) => void held.delete(socket) };
  const dribble = setInterval(() => {
    for (const [socket, manner] of held) if (manner === "slow") socket.write(" ");
  }, 250);
  for (let wave = 0; wave < WAVES; wave++) {
    const honest: Promise<void>[] = [];
    for (let index = 0; index < CROWD; index++) {
      const socket = await waitFor("a connection", () =>
        Bun.connect({ unix: path, socket: handlers }).catch(() => null),
      );
      held.set(socket, index % 2 === 0 ? "idle" : "slow");
      if (index % 2 === 1) socket.write(UNFINISHED_REQUEST);
      if (index % 100 === 99) honest.push(askHonestly());
    }
    await Promise.all(honest);
    for (let call = 0; call < HONEST_CALLS_AFTER_WAVE; call++) await askHonestly();
  }
  clearInterval(dribble);
  for (const socket of held.keys()) socket.close();
  return seen;
}
