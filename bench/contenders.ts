import { generateKeyPairSync } from "node:crypto";
import { join } from "node:path";
import { Product, Running } from "../test/support/harness/product.ts";
import { startUpstreamNodeHost } from "../test/support/harness/upstream/node-host.ts";
import { scratchDir } from "../test/support/scratch.ts";
import type { BenchGateway } from "./gateways.ts";

export const SIDES = ["ours", "upstream", "floor"] as const;
export type Side = (typeof SIDES)[number];

export interface Launched {
  /** Its top processes. */
  pids: number[];
  stop(): Promise<unknown>;
}

/** Starts a side under its own name, each time with the same state and key. Resolves once it could run a command. */
export type Launcher = (gateway: BenchGateway) => Promise<Launched>;

function ours(): Launcher {
  const product = new Product(scratchDir());
  return async (gateway) => {
    const host = product.startNodeHost({ gateway, displayName: "ours" });
    const app = await product.startApp();
    return { pids: [app.pid, host.pid], stop: () => product[Symbol.asyncDispose]() };
  };
}

function upstream(): Launcher {
  const stateDir = scratchDir();
  return async (gateway) => {
    const { pid, stop } = await startUpstreamNodeHost({ gateway, stateDir, displayName: "upstream" });
    return { pids: [pid], stop };
  };
}

async function floor(): Promise<Launcher> {
  const outfile = join(scratchDir(), "floor");
  const compile = { outfile, trim: true };
  const entrypoints = [join(import.meta.dir, "floor-node.ts")];
  await Bun.build({ entrypoints, compile, format: "esm", minify: true, bytecode: true });
  const key = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" }).toString();
  return async ({ port, token }) => {
    const env = { FLOOR_URL: `ws://127.0.0.1:${port}`, FLOOR_TOKEN: token, FLOOR_KEY: key, FLOOR_NAME: "floor" };
    const node = new Running([outfile], { env });
    return { pids: [node.pid], stop: () => node.stop() };
  };
}

export const INSTALL: Record<Side, () => Launcher | Promise<Launcher>> = { ours, upstream, floor };
