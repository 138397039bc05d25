import type { AuditEvent } from "../../src/state/audit/record.ts";
import { insertRecord } from "../../src/state/audit/table.ts";
import { State } from "../../src/state/state.ts";
import { binaryPath, type Product } from "../../test/support/harness/product.ts";
import { newProduct } from "../../test/support/product.ts";
import { type Comparison, type Measure, sideBySide, TRUE } from "../measure.ts";
import { startPair } from "../pair.ts";

const ROUNDS = 5;
const CALLS = 200;
const RECENT = 100;
const HOUR_MS = 3_600_000;
const RUN: AuditEvent = {
  kind: "run",
  origin: "node-host",
  peer: "pid 12345",
  agent: "main",
  command: TRUE,
  cwd: "/home/owner",
  verdict: "allow",
  reason: "security is full, from the approvals document's defaults",
};

async function overhead(): Promise<Comparison> {
  await using pair = await startPair();
  await using other = newProduct();
  using state = new State(other.profile, other.env);
  const shares: number[] = [];
  for (let round = 0; round <= ROUNDS; round++) {
    let [runsMs, auditMs] = [0, 0];
    for (let call = 0; call < CALLS; call++) {
      const started = performance.now();
      await pair.run();
      const ran = performance.now();
      (await state.audit.begin(RUN))({ outcome: "exited", exitCode: 0 });
      state.audit.flush();
      runsMs += ran - started;
      auditMs += performance.now() - ran;
    }
    shares.push((100 * auditMs) / (runsMs - auditMs));
  }
  return { title: "What audit adds to a `system.run`", unit: "%", ours: shares.slice(1), atMost: 10 };
}

/** Fills the store, and gives the call that lists its last hour. */
function listing(product: Product, records: number): () => void {
  using state = new State(product.profile, product.env);
  void state.database.write((db) => {
    for (let left = records; left > 0; left--)
      insertRecord(db, RUN, Date.now() - left * 1000 - (left > RECENT ? HOUR_MS : 0));
  });
  return () => {
    const { stdout, stderr } = Bun.spawnSync([binaryPath("openclaw-mac"), "audit", "--since", "1h"], {
      env: product.env,
    });
    if (stdout.toString().split("\n").length !== RECENT + 1) throw new Error(`audit failed: ${stderr}`);
  };
}

const audit: Measure = async () => {
  await using large = newProduct();
  await using small = newProduct();
  const times = await sideBySide(listing(large, 100_000), "10,000 records", listing(small, 10_000), { calls: 10 });
  return [await overhead(), { title: "`audit --since 1h`, 100,000 records", atMost: 2, ...times }];
};

export default audit;
