import * as z from "zod/mini";
import { callApp } from "../src/api/operation-client.ts";
import { type Call, lossViolations } from "./invariants.ts";
import { Random } from "./random.ts";
import type { World } from "./world.ts";

const DAY_MS = 24 * 60 * 60_000;
/** Beyond this many, the oldest saved Gateway is removed. */
const KEPT_GATEWAYS = 12;
const idsSchema = z.array(z.object({ id: z.string() }));

/** Answers prompts and saves Gateways throughout, and remembers what the app acknowledged. */
export class Owner {
  readonly grants = new Set<string>();
  savedCount = 0;
  private readonly gateways = new Set<string>();
  private readonly lost: string[] = [];
  private readonly loops: Promise<unknown>;
  private running = true;

  constructor(
    private readonly world: World,
    private readonly calls: ReadonlyMap<string, Call>,
    seed: number,
  ) {
    const random = new Random(seed, "owner");
    this.loops = Promise.all([this.every(200, () => this.answer(random)), this.every(1500, () => this.save())]);
  }

  async stop(): Promise<void> {
    this.running = false;
    await this.loops;
  }

  /** A saved Gateway counts as kept only if its secret still connects. */
  async losses(): Promise<string[]> {
    const listed = await this.world.product.cli(["grants", "list", "--json"]);
    const grants = idsSchema.parse(JSON.parse(listed.stdout)).map(({ id }) => id);
    const connecting: string[] = [];
    for (const id of this.gateways) if ((await this.gateway("reconnect", id)).exitCode === 0) connecting.push(id);
    return [
      ...lossViolations("grant", this.grants, grants),
      ...lossViolations("saved Gateway", [...this.gateways, ...this.lost], connecting),
    ];
  }

  private async every(gapMs: number, act: () => Promise<void>): Promise<void> {
    while (this.running) {
      // What fails was not acknowledged, so nothing is expected of it.
      await act().catch(() => {});
      await Bun.sleep(gapMs);
    }
  }

  private async answer(random: Random): Promise<void> {
    const { product } = this.world;
    for (const { id, command } of await callApp(product, "approvals.pending", {})) {
      const call = this.calls.get(/call\d+/.exec(command)?.[0] ?? "");
      // A request comes up again when the answer to it failed, and a permission once sent cannot be taken back.
      const allow = call !== undefined && (call.permitted || random.below(3) > 0);
      if (allow) call.permitted = true;
      const durationMs = random.below(2) === 0 ? DAY_MS : undefined;
      const answer = { id, decision: "allow-once", grant: { scope: "exact", durationMs } } as const;
      const { grant } = await callApp(product, "approvals.answer", allow ? answer : { id, decision: "deny" });
      if (grant && !(durationMs && this.world.clockAhead)) this.grants.add(grant.id);
    }
  }

  private async save(): Promise<void> {
    const name = `saved${this.savedCount}`;
    const added = await this.gateway("add", name, "--url", `${this.world.gateway.url}/${name}`, "--token-stdin");
    if (added.exitCode !== 0) return;
    this.savedCount++;
    this.gateways.add(name);
    const [oldest] = this.gateways;
    if (!oldest || this.gateways.size <= KEPT_GATEWAYS) return;
    this.gateways.delete(oldest);
    if ((await this.gateway("remove", oldest, "--yes")).stderr.includes('"not_found"')) this.lost.push(oldest);
  }

  private gateway(...args: string[]) {
    const { product, gateway } = this.world;
    return product.cli(["gateway", ...args, "--json", "--no-launch", "--timeout", "15000"], { stdin: gateway.token });
  }
}
