import { Database } from "bun:sqlite";
import { rmSync, statfsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../src/base/failure.ts";
import { childrenOf } from "../test/support/processes.ts";
import { setClockOffset } from "./clock.ts";
import type { Random } from "./random.ts";
import type { World } from "./world.ts";

export const PARTS = ["app", "node host", "Gateway", "ssh"] as const;
export const ACTIONS = ["kill", "freeze", "restart"] as const;
export type Part = (typeof PARTS)[number];
export type Action = (typeof ACTIONS)[number];

export const RECOVERY_MS = 5000;
const HEARTBEAT_MS = 30_000;
const TMPFS_MAGIC = 0x01021994;
const MAX_DISK_BYTES = 64 * 1024 * 1024;

export interface Fault {
  name: string;
  /** Its row in the report. */
  group: string;
  limitMs?: number;
  /** Resolves when the fault is over, which starts the clock for the recovery. */
  inject(world: World, random: Random): Promise<void>;
}

/** Harms the parts in this order, and then mends them in the same order. */
export function processFault(action: Action, order: readonly Part[]): Fault {
  const name = `${action} ${order.join(", ")}`;
  return {
    name,
    group: order.length === 1 ? name : `${action} several`,
    async inject(world, random) {
      const menders: (() => unknown)[] = [];
      for (const part of order) {
        menders.push(await harm(world, action, part));
        await Bun.sleep(random.below(300));
      }
      await Bun.sleep(300 + random.below(action === "freeze" ? 2000 : 500));
      for (const mend of menders) await mend();
    },
  };
}

async function harm(world: World, action: Action, part: Part): Promise<() => unknown> {
  const pid = pidOf(world, part);
  if (action === "freeze") {
    signal(pid, "SIGSTOP");
    return () => signal(pid, "SIGCONT");
  }
  if (action === "kill") signal(pid, "SIGKILL");
  switch (part) {
    case "app":
      await world.app?.stop();
      return () => world.startApp();
    case "node host":
      await world.nodeHost?.stop();
      return () => world.startNodeHost();
    case "Gateway":
      await world.gateway.stop();
      return () => world.gateway.start();
    case "ssh":
      await world.sshd.stop();
      if (action === "restart") signal(pidOf(world, part), "SIGTERM");
      return () => world.sshd.start();
  }
}

/** Undefined for an ssh that has gone with its app. */
function pidOf({ app, nodeHost, gateway }: World, part: Part): number | undefined {
  if (part === "ssh") return app && childrenOf(app.pid).find(({ command }) => command.includes(" -L "))?.pid;
  if (part === "Gateway") return gateway.pid && -gateway.pid;
  return (part === "app" ? app : nodeHost)?.pid;
}

function signal(pid: number | undefined, name: NodeJS.Signals): void {
  try {
    if (pid) process.kill(pid, name);
  } catch (error) {
    if (codeOf(error) !== "ESRCH") throw error;
  }
}

const named = (name: string, inject: Fault["inject"]): Fault => ({ name, group: name, inject });

export const stalledLink = named("stall the links", async ({ relays }) => {
  for (const relay of Object.values(relays)) relay.silence();
  await Bun.sleep(2000);
  for (const relay of Object.values(relays)) relay.heal();
});

/** The old connections never speak again, so only the missing heartbeats can tell. */
export const blackhole: Fault = {
  ...named("blackhole the links", async ({ relays }) => {
    for (const relay of Object.values(relays)) relay.silence();
  }),
  limitMs: 2 * HEARTBEAT_MS + RECOVERY_MS,
};

/** Each for longer than the product waits for a lock. */
export const lockedDatabases = ["state/openclaw.sqlite", "host/host.sqlite"].map((file) =>
  named(`lock ${file}`, async ({ product }) => {
    using db = new Database(join(product.profile.stateDir, file), { readwrite: true });
    db.run("PRAGMA busy_timeout = 30000; BEGIN EXCLUSIVE");
    await Bun.sleep(6000);
    db.run("ROLLBACK");
  }),
);

export const fullDisk = named("fill the disk", async ({ product: { home } }) => {
  const { type, blocks, bsize } = statfsSync(home);
  if (type !== TMPFS_MAGIC || blocks * bsize > MAX_DISK_BYTES) throw new Error(`${home} is not the soak's small disk.`);
  const ballast = join(home, "ballast");
  // Again and again, since closing a database gives back the room of its log.
  for (let turn = 0; turn < 30; turn++) {
    try {
      writeFileSync(ballast, Buffer.alloc((statfsSync(home).bavail + 1) * bsize), { flag: "a" });
    } catch (error) {
      if (codeOf(error) !== "ENOSPC") throw error;
    }
    await Bun.sleep(100);
  }
  rmSync(ballast);
});

/** The Gateway keeps the true time, as one on another machine would. */
export const clockSteps = [
  named("step the clock an hour ahead", (world) => {
    world.clockAhead = true;
    return setClockOffset(world.dir, 3600);
  }),
  named("step the clock an hour back", async (world) => {
    await setClockOffset(world.dir, 0);
    world.clockAhead = false;
  }),
];
