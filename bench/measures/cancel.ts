import { type ExecCall, runInApp } from "../../src/api/exec-client.ts";
import { newProduct, withApprovals } from "../../test/support/product.ts";
import type { Measure } from "../measure.ts";

const ROUNDS = 5;
const CALLS = 10;
const SLEEPER = ["/bin/sh", "-c", "echo $$; exec sleep 5"];

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

async function msToEnd(socket: ExecCall["socket"]): Promise<number> {
  const leave = new AbortController();
  let [pid, closedAt] = [0, 0];
  const onOutput = async (_: unknown, bytes: Uint8Array): Promise<void> => {
    [pid, closedAt] = [Number(Buffer.from(bytes).toString()), performance.now()];
    leave.abort();
  };
  const call = { socket, promptSeconds: 0, signal: leave.signal, onOutput };
  const ended = await runInApp({ command: SLEEPER }, call).catch(String);
  if (!pid) throw new Error(`The command did not start: ${JSON.stringify(ended)}`);
  while (exists(pid)) await Bun.sleep(1);
  return performance.now() - closedAt;
}

const cancel: Measure = async () => {
  await using product = newProduct();
  await product.startApp();
  const socket = await withApprovals(product, (store) => store.socket());
  const ours: number[] = [];
  while (ours.length < ROUNDS) {
    const times: number[] = [];
    while (times.length < CALLS) times.push(await msToEnd(socket));
    ours.push(Math.max(...times));
  }
  return [{ title: "Slowest end of a command after its socket closes", unit: "ms", ours, atMost: 50 }];
};

export default cancel;
