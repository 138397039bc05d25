// One soak, in the surroundings that main.ts made. Its arguments are the scratch directory and main's own.
import { readdirSync } from "node:fs";
import { removeScratch } from "../test/support/scratch.ts";
import { waitFor } from "../test/support/wait.ts";
import { CLIENTS, Clients } from "./clients.ts";
import { CROWD, crowdSockets } from "./crowd.ts";
import { RECOVERY_MS } from "./faults.ts";
import { callViolations, crowdViolations, type Recovery, ROUTES, recoveryViolations } from "./invariants.ts";
import { leftovers } from "./leftovers.ts";
import { type Options, readOptions } from "./options.ts";
import { Owner } from "./owner.ts";
import { plan } from "./plan.ts";
import { Random } from "./random.ts";
import { callTable, crowdTable, recoveryTable, seconds } from "./report.ts";
import { World } from "./world.ts";

/** How much longer than its limit a recovery is waited for. */
const PATIENCE_MS = 45_000;
const SHOWN_VIOLATIONS = 40;

async function injectFaults(world: World, clients: Clients, options: Options): Promise<string[]> {
  const random = new Random(options.seed, "faults");
  const faults = plan(options);
  const recoveries: (Recovery & { group: string })[] = [];
  for (const { name, group, limitMs = RECOVERY_MS, inject } of faults) {
    if (performance.now() > options.seconds * 1000) break;
    await Bun.sleep(500 + random.below(1000));
    await inject(world, random);
    const round = await Promise.all(
      ROUTES.map(async (route) => {
        const ms = await clients.timeToService(route, limitMs + PATIENCE_MS);
        return { fault: name, group, route, limitMs, ms };
      }),
    );
    recoveries.push(...round);
    console.log(`${seconds(performance.now())}: ${name}; back in ${round.map(({ ms }) => seconds(ms)).join(", ")}`);
    if (recoveryViolations(round, true).length > 0) console.error(world.logs());
    if (round.some(({ ms }) => ms === Infinity)) break;
  }
  console.log(`\n${recoveries.length / ROUTES.length} of ${faults.length} rounds.\n\n${recoveryTable(recoveries)}`);
  return recoveryViolations(recoveries, !options.short);
}

async function underFaults(dir: string, options: Options): Promise<string[]> {
  await using world = new World(dir);
  await world.start();
  console.log(`${seconds(performance.now())}: all connected`);
  const clients = new Clients(world, options.seed);
  const owner = new Owner(world, clients.calls, options.seed);
  const late = await injectFaults(world, clients, options);
  await clients.stop();
  await owner.stop();

  // What was acknowledged has to be on the disk, so it is asked of an app that has just lost its memory.
  if (world.app) process.kill(world.app.pid, "SIGKILL");
  await world.app?.exited;
  await world.startApp();
  const losses = await owner.losses();

  const { home } = world.product;
  await world.product[Symbol.asyncDispose]();
  await waitFor("the last process to end", () => leftovers(home).length === 0, 5000).catch(() => {});
  const calls = [...clients.calls.values()];
  console.log(callTable(calls));
  const acknowledged = `${owner.grants.size} grants and ${owner.savedCount} saved Gateways acknowledged`;
  console.log(`${calls.length} calls by ${CLIENTS} clients; ${acknowledged}.\n`);
  return [...late, ...losses, ...leftovers(home), ...callViolations(calls, readdirSync(world.markers))];
}

async function underCrowd({ short }: Options): Promise<string[]> {
  const { crowdings, peakMiB } = await crowdSockets();
  console.log(`${crowdTable(crowdings)}\nPeak memory with crowds of ${CROWD}: ${peakMiB} MiB.\n`);
  return crowdViolations(crowdings, peakMiB, !short);
}

const [dir = "", ...args] = process.argv.slice(2);
const options = readOptions(args);
process.on("exit", removeScratch).on("SIGTERM", () => process.exit(1));
console.log(`Seed ${options.seed}.\n`);
const crowded = underCrowd(options);
// The short form times nothing, so its crowd can share the processor with the Gateway's start.
if (!options.short) await crowded;
const violations = (await Promise.all([crowded, underFaults(dir, options)])).flat();
for (const violation of violations.slice(0, SHOWN_VIOLATIONS)) console.log(violation);
console.log(`${violations.length} violations in ${seconds(performance.now())}.`);
process.exit(violations.length === 0 ? 0 : 1);
