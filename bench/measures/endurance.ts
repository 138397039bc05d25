import { concurrently, type Measure, median } from "../measure.ts";
import { startPair } from "../pair.ts";
import { HAS_PROC, megabytes, openFiles, sum, tree } from "../proc.ts";
import { REST_MS } from "./versus/idle.ts";

const BATCHES = 40;
const BATCH = 500;
const IN_FLIGHT = 16;
/** The runtime closes some files on another thread, after the reply. */
const SETTLE_MS = 20;

const endurance: Measure = async () => {
  if (!HAS_PROC) return [];
  await using pair = await startPair();
  await pair.run();
  const rss = (): number => sum(tree(pair.pids), (pid) => megabytes(pid, "Rss"));
  await Bun.sleep(REST_MS);
  const idle = rss();
  const [memory, files]: [number[], number[]] = [[], []];
  while (memory.length < BATCHES) {
    await concurrently(() => pair.run(), BATCH, IN_FLIGHT);
    await Bun.sleep(SETTLE_MS);
    memory.push(rss());
    files.push(sum(tree(pair.pids), openFiles));
  }
  await Bun.sleep(60_000);
  const after = { ours: [rss()], baseline: { name: "idle before", values: [idle] } };
  // In the first quarter the heaps are still growing to their working size.
  const quarter = BATCHES / 4;
  const compare = (values: number[]) => ({
    ours: [median(values.slice(-quarter))],
    baseline: { name: "5,000 to 10,000", values: [median(values.slice(quarter, 2 * quarter))] },
  });
  return [
    { title: "RSS during commands 15,000 to 20,000", unit: "MB", atMost: 1.1, ...compare(memory) },
    { title: "Open files during commands 15,000 to 20,000", unit: "files", atMost: 1, ...compare(files) },
    { title: "RSS a minute after those commands", unit: "MB", atMost: 1.5, ...after },
  ];
};

export default endurance;
