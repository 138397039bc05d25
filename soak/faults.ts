import { Database } from "bun:sqlite";
import { rmSync, statfsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../src/base/failure.ts";
import { kill } from "../src/process/session.ts";
import { waitFor } from "../test/support/wait.ts";
import { setClockOffset } from "./clock.ts";
import { diskBytes } from "./options.ts";
import type { Random } from "./random.ts";
import { undoAll } from "./undo.ts";
import type { World } from "./world.ts";

export const PARTS = ["app", "node host", "Gateway", "ssh"] as const;
export const ACTIONS = ["kill", "freeze", "restart"] as const;
export type Part = (typeof PARTS)[number];
export type Action = (typeof ACTIONS)[number];

export const RECOVERY_MS = 5000;
const HEARTBEAT_MS = 30_000;
const TMPFS_MAGIC = 0x01021994;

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
      await world.gateways.real?.stop();
      return () => world.gateways.real?.start();
    case "ssh":
      await world.sshd.stop();
      if (action === "restart") signal(pidOf(world, part), "SIGTERM");
      return () => world.sshd.start();
  }
}

/** Undefined for an ssh that has gone with its app. */
function pidOf(world: World, part: Part): number | undefined {
  const ssh = world.appProcesses().find(({ command }) => command.includes(" -L "));
  const gateway = world.gateways.real?.pid;
  return { app: world.app?.pid, "node host": world.nodeHost?.pid, Gateway: gateway && -gateway, ssh: ssh?.pid }[part];
}

function signal(pid: number | undefined, name: NodeJS.Signals): void {
  if (pid) kill(pid, name);
}

const named = (name: string, inject: Fault["inject"]): Fault => ({ name, group: name, inject });

export function together(...faults: Fault[]): Fault {
  return named(faults.map(({ name }) => name).join("; "), async (world, random) => {
    await Promise.all(faults.map(({ inject }) => inject(world, random)));
  });
}

/** Harms every process of the sandbox that has this role. The app itself has to replace those that are killed. */
export function sandboxFault(action: "kill" | "freeze", role: "runner" | "keeper"): Fault {
  const words = `runner-child ${role === "runner" ? "serve" : "keep"}`;
  return named(`${action} the ${role}`, async (world) => {
    const pids = await waitFor(`a ${role}`, () => {
      const found = world.appProcesses().filter(({ command }) => command.includes(words));
      return found.length > 0 && found.map(({ pid }) => pid);
    });
    for (const pid of pids) signal(pid, action === "kill" ? "SIGKILL" : "SIGSTOP");
    if (action === "kill") return;
    await Bun.sleep(2000);
    for (const pid of pids) signal(pid, "SIGCONT");
  });
}

export const undoUnderLoad = named("undo everything", async ({ product, projects }) => {
  projects.noteForbiddenChanges();
  await undoAll(product);
});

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

export const fullDisk = named("fill the disk", async ({ product: { home }, options }) => {
  const { type, blocks, bsize } = statfsSync(home);
  if (type !== TMPFS_MAGIC || (blocks - 1) * bsize > diskBytes(options))
    throw new Error(`${home} is not the soak's small disk.`);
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
