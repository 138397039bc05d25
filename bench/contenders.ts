import { generateKeyPairSync } from "node:crypto";
import { hostname } from "node:os";
import { join } from "node:path";
import { writePrivateFile } from "../src/state/files/text.ts";
import { Product, Running } from "../test/support/harness/product.ts";
import { startUpstreamNodeHost } from "../test/support/harness/upstream/node-host.ts";
import { scratchDir } from "../test/support/scratch.ts";
import type { BenchGateway } from "./gateways.ts";

export const SIDES = ["ours", "alone", "upstream", "floor"] as const;
export type Side = (typeof SIDES)[number];

/** The name under which a Gateway lists it. */
export const nodeName = (side: Side): string => (side === "alone" ? hostname() : side);

export interface Launched {
  /** Its top processes. */
  pids: number[];
  home?: string;
  stop(): Promise<unknown>;
}

/** Starts a side under its own name, each time with the same state and key. Resolves once it could run a command. */
export type Launcher = (gateway: Pick<BenchGateway, "port" | "token" | "tlsFingerprint">) => Promise<Launched>;

function ours(): Launcher {
  const product = new Product(scratchDir());
  return async (gateway) => {
    const host = product.startNodeHost({ gateway, displayName: "ours" });
    const app = await product.startApp();
    return { pids: [app.pid, host.pid], home: product.home, stop: () => product[Symbol.asyncDispose]() };
  };
}

/** The app as the Gateway's node, with no node host. */
function alone(): Launcher {
  const product = new Product(scratchDir());
  return async ({ port, token }) => {
    const remote = { transport: "direct", url: `ws://127.0.0.1:${port}`, token };
    writePrivateFile(product.profile.configPath, JSON.stringify({ gateway: { mode: "remote", remote } }));
    const app = await product.startApp();
    return { pids: [app.pid], home: product.home, stop: () => product[Symbol.asyncDispose]() };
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

export const INSTALL: Record<Side, () => Launcher | Promise<Launcher>> = { ours, alone, upstream, floor };
