import * as z from "zod/mini";
import type { Pending } from "../src/api/admin-wire.ts";
import { callApp } from "../src/api/operation-client.ts";
import { type Call, callIdIn, lossViolations, type Violation } from "./invariants.ts";
import { Random } from "./random.ts";
import type { World } from "./world.ts";

const DAY_MS = 24 * 60 * 60_000;
const KEPT_GATEWAYS = 12;
/** With `--requests`. Each grant makes every request a little dearer. */
const KEPT_GRANTS = 24;
/** The newest projects stay allowed. */
const KEPT_PROJECTS = 3;
const idsSchema = z.array(z.object({ id: z.string() }));

/** What the app has acknowledged, and so has to have until it is removed. */
class Acknowledged {
  count = 0;
  readonly kept = new Set<string>();
  /** Those that were not there to be removed. */
  readonly lost: string[] = [];

  add(id: string): void {
    this.count++;
    this.kept.add(id);
  }

  async keepNewest(limit: number, remove: (id: string) => Promise<{ stderr: string }>): Promise<void> {
    for (const id of [...this.kept].slice(0, -limit)) {
      this.kept.delete(id);
      if ((await remove(id)).stderr.includes('"not_found"')) this.lost.push(id);
    }
  }

  violations(kind: string, found: readonly string[]): Violation[] {
    return lossViolations(kind, [...this.kept, ...this.lost], found);
  }
}

/** Answers prompts, saves Gateways and revokes folders throughout, and remembers what the app acknowledged. */
export class Owner {
  readonly grants = new Acknowledged();
  readonly gateways = new Acknowledged();
  readonly folders = { allowed: 0, refused: 0, revoked: 0 };
  private readonly random: Random;
  private readonly loops: Promise<unknown>;
  private reviewedProjects = 0;
  private running = true;

  constructor(
    private readonly world: World,
    private readonly calls: ReadonlyMap<string, Call>,
  ) {
    this.random = new Random(world.options.seed, "owner");
    this.loops = Promise.all([
      this.every(200, this.answer),
      this.every(1500, this.save),
      this.every(1000, this.revoke),
    ]);
  }

  async stop(): Promise<void> {
    this.running = false;
    await this.loops;
  }

  /** A saved Gateway counts as kept only if its secret still connects. */
  async losses(): Promise<Violation[]> {
    const listed = await this.world.product.cli(["grants", "list", "--json"]);
    const grants = idsSchema.parse(JSON.parse(listed.stdout)).map(({ id }) => id);
    const connecting: string[] = [];
    for (const id of this.gateways.kept) if ((await this.gateway("reconnect", id)).exitCode === 0) connecting.push(id);
    return [...this.grants.violations("grant", grants), ...this.gateways.violations("saved Gateway", connecting)];
  }

  private async every(gapMs: number, act: () => Promise<void>): Promise<void> {
    while (this.running) {
      // What fails was not acknowledged, so nothing is expected of it.
      await act.call(this).catch(() => {});
      await Bun.sleep(gapMs);
    }
  }

  private async answer(): Promise<void> {
    for (const request of await callApp(this.world.product, "approvals.pending", {}))
      await (request.folder ? this.answerFolder(request) : this.answerCommand(request));
  }

  private async answerCommand({ id, command }: Pending): Promise<void> {
    const call = this.calls.get(callIdIn(command) ?? "");
    // A request comes up again when the answer to it failed, and a permission once sent cannot be taken back.
    const allow = call !== undefined && (call.permitted || this.random.below(3) > 0);
    if (allow) call.permitted = true;
    const durationMs = this.random.below(2) === 0 ? DAY_MS : undefined;
    const answer = { id, decision: "allow-once", grant: { scope: "exact", durationMs } } as const;
    const { grant } = await callApp(this.world.product, "approvals.answer", allow ? answer : { id, decision: "deny" });
    if (grant && !(durationMs && this.world.clockAhead)) this.grants.add(grant.id);
  }

  private async answerFolder({ id, folder }: Pending): Promise<void> {
    const project = this.world.projects.all.find(({ path, wanted }) => path === folder && wanted);
    if (project) project.permitted = true;
    await callApp(this.world.product, "approvals.answer", { id, decision: project ? "allow-once" : "deny" });
    this.folders[project ? "allowed" : "refused"]++;
  }

  private async save(): Promise<void> {
    const name = `saved${this.gateways.count}`;
    const url = `ws://127.0.0.1:${this.world.gateways.portOf("node host")}/${name}`;
    if ((await this.gateway("add", name, "--url", url, "--token-stdin")).exitCode !== 0) return;
    this.gateways.add(name);
    await this.gateways.keepNewest(KEPT_GATEWAYS, (oldest) => this.gateway("remove", oldest, "--yes"));
  }

  private async revoke(): Promise<void> {
    const { product, projects, options } = this.world;
    if (options.requests)
      await this.grants.keepNewest(KEPT_GRANTS, (id) => product.cli(["grants", "revoke", id, "--json"]));
    for (const project of projects.all.slice(this.reviewedProjects, -KEPT_PROJECTS)) {
      this.reviewedProjects++;
      project.wanted = false;
      if (!project.permitted || (await product.cli(["folders", "revoke", project.path])).exitCode !== 0) continue;
      projects.revoked = project;
      this.folders.revoked++;
    }
  }

  private gateway(...args: string[]) {
    const { product, gateways } = this.world;
    return product.cli(["gateway", ...args, "--json", "--no-launch", "--timeout", "15000"], { stdin: gateways.token });
  }
}
