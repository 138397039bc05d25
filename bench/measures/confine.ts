import { runInApp } from "../../src/api/exec-client.ts";
import type { Product } from "../../test/support/harness/product.ts";
import { newProduct, withApprovals } from "../../test/support/product.ts";
import { type Comparison, type Measure, medianMs, sideBySide, TRUE } from "../measure.ts";
import { HAS_PROC, megabytes, sum, tree } from "../proc.ts";

const STARTS = 5;
/** Longer than a runner waits for another command. */
const IDLE_MS = 6500;

/** Starts the app, and gives a call that runs one command as an agent's. */
async function start(product: Product, mode: "auto" | "off") {
  await product.cli(["settings", "set", "sandbox.mode", mode]);
  const app = await product.startApp();
  const socket = await withApprovals(product, (store) => store.socket());
  const call = { socket, promptSeconds: 0, signal: new AbortController().signal };
  const run = async (command = TRUE): Promise<boolean> => {
    const answer = await runInApp({ command, cwd: "/" }, call);
    return JSON.stringify(answer).includes('"success":true');
  };
  const mustRun = async (): Promise<void> => {
    if (!(await run())) throw new Error(`A command failed with sandbox.mode ${mode}.`);
  };
  const firstMs = await medianMs(mustRun, 1);
  if ((await run(["/bin/sh", "-c", `kill -CONT ${app.pid}`])) !== (mode === "off"))
    throw new Error(`With sandbox.mode ${mode}, a command was ${mode === "off" ? "" : "not "}confined.`);
  return { app, mustRun, firstMs };
}

const confine: Measure = async () => {
  const first: number[] = [];
  while (first.length < STARTS) {
    await using one = newProduct();
    await using other = newProduct();
    first.push((await start(one, "auto")).firstMs - (await start(other, "off")).firstMs);
  }

  await using one = newProduct();
  await using other = newProduct();
  const [confined, plain] = [await start(one, "auto"), await start(other, "off")];
  const { ours, baseline } = await sideBySide(confined.mustRun, "off", plain.mustRun, { calls: 100 });
  const added = ours.map((ms, round) => ms - (baseline?.values[round] ?? Number.NaN));
  const rows: Comparison[] = [
    { title: "Confinement: added to a command", unit: "ms", ours: added, atMost: 0.5 },
    { title: "Confinement: added to the first command", unit: "ms", ours: first, atMost: 50 },
  ];
  if (!HAS_PROC) return rows;

  await Bun.sleep(IDLE_MS);
  // Each app keeps its watchdog, a shell, which alone may be left.
  const extra = tree([confined.app.pid]).slice(tree([plain.app.pid]).length);
  const idle = sum(extra, (pid) => megabytes(pid, "Pss"));
  return [...rows, { title: "Confinement: memory of its processes when idle", unit: "MB", ours: [idle], atMost: 0 }];
};

export default confine;
