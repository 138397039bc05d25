import { Database } from "bun:sqlite";
import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { queryApp } from "../../src/api/exec-client.ts";
import { callApp } from "../../src/api/operation-client.ts";
import { writePrivateFile } from "../../src/state/files/text.ts";
import { rulesPath } from "../../src/state/rules.ts";
import { ASK_ON_MISS, askApp, socketOf } from "../../test/support/exec.ts";
import type { Product } from "../../test/support/harness/product.ts";
import { newProduct, setPolicy } from "../../test/support/product.ts";
import { type Comparison, type Measure, TRUE } from "../measure.ts";

const ROUNDS = 3;
const LOCK_MS = 1500;
/** A stalled app must still be heard, or there is no figure. */
const STATUS_TIMEOUT_MS = 14_000;

/** Sets a burden up, and gives the function that puts it on the app. */
type Burden = (product: Product) => Promise<() => Promise<unknown>>;

const lockedDatabase: Burden = async (product) => async () => {
  using db = new Database(join(product.profile.hostDir, "host.sqlite"));
  db.run("PRAGMA busy_timeout = 5000; BEGIN IMMEDIATE");
  const commands = Array.from({ length: 8 }, () => askApp(product, TRUE));
  await Bun.sleep(LOCK_MS);
  db.run("COMMIT");
  await Promise.all(commands);
};

const pipeAsConfig: Burden = async (product) => async () => {
  await Bun.spawn(["mkfifo", product.profile.configPath]).exited;
  for (let sent = 0; sent < 20; sent++) {
    if ((await askApp(product, TRUE)).ok) throw new Error("A command ran with a FIFO for a config.");
  }
};

const hugeScript: Burden = async (product) => {
  const path = join(product.home, "huge.sh");
  writeFileSync(path, "exit 0\n");
  truncateSync(path, 2 ** 31);
  await setPolicy(product, ASK_ON_MISS);
  // As a Gateway does before it asks for an approval, which is bound to the script's hash.
  const params = { command: ["/bin/sh", path], cwd: product.home, agentId: "main" };
  return async () => {
    const reply = await queryApp({ kind: "prepare", params }, await socketOf(product), new AbortController().signal);
    const text = JSON.stringify(reply);
    if (!text.includes(reply.ok ? "sha256" : "script")) throw new Error(`The script was not looked at: ${text}`);
  };
};

function nestedText(repeats: number): Burden {
  return async (product) => {
    writePrivateFile(rulesPath(product.profile), '{ rules: [{ decision: "deny", argv: ["git", "push"] }] }');
    return () => askApp(product, ["/bin/sh", "-c", `echo ${'"$('.repeat(repeats)}`]);
  };
}

const BURDENS: Record<string, Burden> = {
  "eight commands wait for a locked `host.sqlite`": lockedDatabase,
  "the config is a FIFO": pipeAsConfig,
  "the approval of a 2 GB script is prepared": hugeScript,
  "a rule meets 33,000 nested substitutions": nestedText(33_000),
  "a rule meets 1 MB of them": nestedText(333_333),
};

async function worstStatusMs(burden: Burden): Promise<number> {
  await using product = newProduct();
  await product.startApp();
  const status = () => callApp(product, "status", {}, { timeoutMs: STATUS_TIMEOUT_MS });
  await askApp(product, TRUE);
  await status();
  let over = false;
  const borne = (await burden(product))().finally(() => {
    over = true;
  });
  const watch = async (): Promise<number> => {
    let worst = 0;
    do {
      const started = performance.now();
      await status().catch((error: unknown) => {
        if (performance.now() - started < STATUS_TIMEOUT_MS / 2) throw error;
      });
      worst = Math.max(worst, performance.now() - started);
      await Bun.sleep(5);
    } while (!over);
    return worst;
  };
  return (await Promise.all([watch(), borne]))[0];
}

const stall: Measure = async () => {
  const rows: Comparison[] = [];
  for (const [what, burden] of Object.entries(BURDENS)) {
    const ours: number[] = [];
    while (ours.length < ROUNDS) ours.push(await worstStatusMs(burden));
    rows.push({ title: `Slowest \`status\` while ${what}`, unit: "ms", ours, atMost: 100 });
  }
  return rows;
};

export default stall;
