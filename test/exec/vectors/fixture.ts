// The machine on which the vectors were recorded, rebuilt in a scratch directory.
import { Database } from "bun:sqlite";
import { copyFileSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { commandMarker, exactArgPattern } from "../../../src/policy/allowlist/entries.ts";
import { Product } from "../../support/harness/product.ts";
import { scratchDir } from "../../support/scratch.ts";
import { StandInGateway } from "../../support/stand-in-gateway.ts";

export const vectors = await Bun.file(join(import.meta.dir, "../../data/exec-vectors.json")).json();

export class Fixture {
  readonly root = scratchDir();
  readonly stateDir = join(this.root, "home/state");
  readonly socket = { path: join(this.root, "home/s.sock"), token: "test-token" };
  readonly env = { ...this.fill(vectors.fixture.env), OPENCLAW_STATE_DIR: this.stateDir };
  readonly gateway = new StandInGateway();
  readonly product = new Product(this.env.HOME, this.env);

  constructor() {
    const { dirs, copiesOfEcho, copiesOfFalse, symlinks, files } = vectors.fixture;
    for (const dir of dirs) mkdirSync(this.place(dir));
    for (const path of copiesOfEcho) copyFileSync("/bin/echo", this.place(path));
    for (const path of copiesOfFalse) copyFileSync("/usr/bin/false", this.place(path));
    for (const path in symlinks) symlinkSync(this.fill(symlinks[path]), this.place(path));
    for (const path in files) writeFileSync(this.place(path), files[path].text, { mode: files[path].mode ?? "644" });
  }

  /** "none" forwards to an app that the test supplies. */
  async start(execHost) {
    const { gateway, product } = this;
    product.startNodeHost({ gateway, displayName: "vectors", execHost: execHost === "local" ? "local" : "app" });
    // This creates the row that `store` replaces.
    await gateway.invoke("system.execApprovals.get");
    this.store({ version: 1 });
    if (execHost === "app") await product.startApp();
    return this;
  }

  place(path) {
    mkdirSync(dirname(join(this.root, path)), { recursive: true, mode: 0o700 });
    return join(this.root, path);
  }

  /** Replaces the placeholders. The two hash functions are checked against recorded values in tables.test.ts. */
  fill(value, known = {}) {
    const values = {
      ROOT: this.root,
      ARGV_HASH_A: exactArgPattern(["a"], `${this.root}/work`),
      ARGV_HASH_NONE: exactArgPattern([], `${this.root}/work`),
      ...known,
    };
    const filled = JSON.stringify(value)
      .replace(/\$\{X\*(\d+)\}/g, (_, count) => "x".repeat(Number(count)))
      .replace(/\$\{(\w+)\}/g, (placeholder, name) => values[name] ?? placeholder);
    const commandText = JSON.parse(filled)?.local?.prepare?.payload?.plan.commandText ?? "";
    return JSON.parse(filled.replace(/\$\{NODE_MARKER\}/g, commandMarker("=node-command", commandText)));
  }

  /** Writes the row as another program would, so that the document reaches us as it was recorded. */
  store(document) {
    using db = this.open();
    const json = typeof document === "string" ? document : JSON.stringify({ ...document, socket: this.socket });
    db.run("UPDATE exec_approvals_config SET raw_json = ?", [json]);
  }

  stored() {
    using db = this.open();
    return db.query<{ raw_json: string }, []>("SELECT raw_json FROM exec_approvals_config").get().raw_json;
  }

  /** The entries of `main`, without ids and times. */
  allowlist() {
    const entries = JSON.parse(this.stored()).agents?.main?.allowlist ?? [];
    return entries.map(({ pattern, argPattern, source }) => ({ pattern, argPattern, source }));
  }

  async prepare(params) {
    const { events: _, ...answer } = await this.gateway.invoke("system.run.prepare", params);
    return answer;
  }

  run(params) {
    return this.gateway.invoke("system.run", { ...params, runId: "r1" });
  }

  /** Sends a plan back as a Gateway does once it has an answer. */
  runApproved(params, { payload: { plan } }, approval) {
    const answer = approval.startsWith("allow-")
      ? { approved: true, approvalDecision: approval }
      : { approvalSource: approval };
    const planned = { command: plan.argv, rawCommand: plan.commandText, cwd: plan.cwd, systemRunPlan: plan };
    return this.run({ ...params, ...planned, ...answer });
  }

  /** Plays one case, and reports in the shape of its `local`. */
  async play({ document, params, approval = undefined }) {
    this.store(document);
    if (!approval) return this.run(params);
    const prepare = await this.prepare(params);
    if (!prepare.ok) return { prepare };
    const answer = await this.runApproved(params, prepare, approval);
    return { prepare, ...answer, allowlistAfter: approval === "allow-always" ? this.allowlist() : undefined };
  }

  async [Symbol.asyncDispose]() {
    await this.product[Symbol.asyncDispose]();
    this.gateway[Symbol.dispose]();
  }

  private open() {
    const db = new Database(join(this.stateDir, "state/openclaw.sqlite"));
    db.run("PRAGMA busy_timeout = 30000");
    return db;
  }
}

/** Our refusals may explain themselves below upstream's first line, which is the one that programs match. */
export function firstLines(answer) {
  return JSON.parse(JSON.stringify(answer), (key, value) => (key === "message" ? value.split("\n")[0] : value));
}
