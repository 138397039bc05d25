// One soak, in the surroundings that main.ts made. Its arguments are the scratch directory and main's own.
// Its progress goes to stderr, and its figures, as Markdown, to stdout.
import { readdirSync } from "node:fs";
import { kill } from "../src/process/session.ts";
import { removeScratch } from "../test/support/scratch.ts";
import { waitFor } from "../test/support/wait.ts";
import { Clients } from "./clients.ts";
import { CROWD, crowdSockets } from "./crowd.ts";
import { RECOVERY_MS } from "./faults.ts";
import {
  broken,
  callViolations,
  crowdViolations,
  type Recovery,
  ROUTES,
  recoveryViolations,
  type Violation,
} from "./invariants.ts";
import { leftovers, leftProcesses } from "./leftovers.ts";
import { type Options, readOptions } from "./options.ts";
import { Owner } from "./owner.ts";
import { plan } from "./plan.ts";
import { Random } from "./random.ts";
import { callTables, crowdTable, number, recoveryTable, seconds, violationLines } from "./report.ts";
import { fileViolations } from "./undo.ts";
import { World } from "./world.ts";

/** How much longer than its limit a recovery is waited for. */
const PATIENCE_MS = 45_000;

/** Goes on for as long as requests are being served. */
async function untilServed(clients: Clients, count: number): Promise<void> {
  while (clients.served < count) {
    const before = clients.served;
    await waitFor("a request to be served", () => clients.served > before, PATIENCE_MS);
    await Bun.sleep(100);
  }
}

/** With `--requests`, the rounds are spread evenly among them. */
async function injectFaults(world: World, clients: Clients): Promise<(Recovery & { group: string })[]> {
  const { options } = world;
  const { requests = 0 } = options;
  const random = new Random(options.seed, "faults");
  const faults = plan(options).slice(0, options.rounds);
  const recoveries: (Recovery & { group: string })[] = [];
  for (const [index, { name, group, limitMs = RECOVERY_MS, inject }] of faults.entries()) {
    if (performance.now() > options.seconds * 1000) break;
    await untilServed(clients, (requests * (index + 1)) / (faults.length + 1));
    clients.startEndless();
    await Bun.sleep(500 + random.below(500));
    await inject(world, random);
    const round = await Promise.all(
      ROUTES.map(async (route) => {
        const ms = await clients.timeToService(route, limitMs + PATIENCE_MS);
        return { fault: name, group, route, limitMs, ms };
      }),
    );
    recoveries.push(...round);
    const back = round.map(({ ms }) => seconds(ms)).join(", ");
    console.error(`${seconds(performance.now())}, ${number(clients.served)} served: ${name}; back in ${back}`);
    if (recoveryViolations(round, true).length > 0) console.error(world.logs());
    if (round.some(({ ms }) => ms === Infinity)) return recoveries;
  }
  await untilServed(clients, requests);
  return recoveries;
}

/** Ends the processes that it finds. */
async function leftoverViolations({ product: { home }, seen }: World): Promise<Violation[]> {
  await waitFor("the last process to end", () => leftProcesses(home, seen).length === 0, 5000).catch(() => {});
  const violations = broken("clean", leftovers(home, seen));
  for (const { pid } of leftProcesses(home, seen)) kill(pid, "SIGKILL");
  return violations;
}

async function underFaults(dir: string, options: Options): Promise<Violation[]> {
  await using world = new World(dir, options);
  await world.start();
  const startedAt = performance.now();
  console.error(`${seconds(startedAt)}: all connected`);
  const clients = new Clients(world, options);
  const owner = new Owner(world, clients.calls);
  const recoveries = await injectFaults(world, clients);
  await Promise.all([clients.stop(), owner.stop()]);
  const stoppedAt = performance.now();

  // What was acknowledged has to be on the disk, so it is asked of an app that has just lost its memory.
  world.appProcesses();
  if (world.app) kill(world.app.pid, "SIGKILL");
  await world.app?.exited;
  await world.startApp();
  const losses = await owner.losses();
  await world.product[Symbol.asyncDispose]();
  const violations = [
    ...recoveryViolations(recoveries, !options.short),
    ...losses,
    ...(await fileViolations(world)),
    ...(await leftoverViolations(world)),
    ...callViolations(clients.calls.values(), readdirSync(world.markers)),
  ];

  const { allowed, refused, revoked } = owner.folders;
  console.log(`${number(clients.calls.size)} calls by ${clients.count} clients in ${seconds(stoppedAt - startedAt)}, with ${recoveries.length / ROUTES.length} rounds of faults. ${number(clients.served)} ran or were forbidden; the rest met a fault.
${number(world.projects.acknowledged().length)} changes, ${number(owner.grants.count)} grants and ${number(owner.gateways.count)} saved Gateways acknowledged. ${allowed} folders allowed, ${refused} refused and ${revoked} revoked.
The checks took ${seconds(performance.now() - stoppedAt)}, and the soak itself peaked at ${Math.round(process.resourceUsage().maxRSS / 1024)} MiB.

${callTables([...clients.calls.values()])}
${recoveryTable(recoveries)}`);
  return violations;
}

async function underCrowd({ short }: Options): Promise<Violation[]> {
  const { crowdings, peakMiB } = await crowdSockets();
  console.log(`${crowdTable(crowdings)}\nPeak memory with crowds of ${CROWD}: ${peakMiB} MiB.\n`);
  return crowdViolations(crowdings, peakMiB, !short);
}

const [dir = "", ...args] = process.argv.slice(2);
const options = readOptions(args);
process.on("exit", removeScratch).on("SIGTERM", () => process.exit(1));
console.log(`Seed ${options.seed}.\n`);
const crowded = options.only === "faults" ? [] : underCrowd(options);
// The short form times nothing, so its crowd can share the processor with the Gateway's start.
if (!options.short) await crowded;
const violations = (await Promise.all([crowded, options.only === "crowd" ? [] : underFaults(dir, options)])).flat();
for (const line of violationLines(violations)) console.log(line);
console.log(`${violations.length} violations in ${seconds(performance.now())}.`);
process.exit(violations.length === 0 ? 0 : 1);
