// bun run order. Records which code the app and the node host use to connect and to run a command, for build.ts.
import { join } from "node:path";
import { type ORDERS, orderPath } from "../packaging/order/files.ts";
import { writePrivateFile } from "../src/state/files/text.ts";
import { Product } from "../test/support/harness/product.ts";
import { removeScratch, scratchDir } from "../test/support/scratch.ts";
import { StandInGateway } from "../test/support/stand-in-gateway.ts";

/** As a Gateway wraps an agent's text. */
const COMMAND = { command: ["/bin/sh", "-lc", "uname -s"], rawCommand: "uname -s" };

const [binaries, records] = [scratchDir(), scratchDir()];
// A process's children would write over a record that had one name for all.
const env = { BUN_AOT_ORDER_OUT: join(records, "%p") };

type Start = (product: Product, gateway: StandInGateway) => Promise<[(typeof ORDERS)[number], number][]>;

async function record(start: Start): Promise<void> {
  using gateway = new StandInGateway();
  await using product = new Product(scratchDir(), env, binaries);
  const processes = await start(product, gateway);
  const { ok, error } = await gateway.invoke("system.run", COMMAND);
  if (!ok) throw new Error(`The command failed: ${error?.message}`);
  // A record is written at the exit.
  await product[Symbol.asyncDispose]();
  for (const [name, pid] of processes) await Bun.write(orderPath(name), await Bun.file(join(records, `${pid}`)).text());
}

try {
  await Bun.$`${process.execPath} ${join(import.meta.dir, "../build.ts")} --record-order --outdir ${binaries}`.quiet();
  await record(async (product, { port, token }) => {
    const app = await product.startApp();
    const host = product.startNodeHost({ gateway: { port, token, tlsFingerprint: undefined }, displayName: "host" });
    return [
      ["app-behind-host", app.pid],
      ["node-host", host.pid],
    ];
  });
  await record(async (product, { port, token }) => {
    const remote = { transport: "direct", url: `ws://127.0.0.1:${port}`, token };
    writePrivateFile(product.profile.configPath, JSON.stringify({ gateway: { mode: "remote", remote } }));
    return [["app-as-node", (await product.startApp()).pid]];
  });
} finally {
  removeScratch();
}
