// A state directory that the binaries of commit 758eb2e wrote, opened by today's. See support/upgrade/make-fixture.ts.
import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { uptime } from "node:os";
import { join } from "node:path";
import { clockEnvironment } from "../../soak/clock.ts";
import { newProduct } from "../support/product.ts";
import { describeWith } from "../support/programs.ts";
import { scratchDir } from "../support/scratch.ts";
import { startRecordingGateway } from "../support/upgrade/recording-gateway.ts";
import { type Cli, connectAll, FIXTURE, jsonOf, RELEASED_HOME } from "../support/upgrade/visit.ts";

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;

/** What the release itself showed of this state, and presented to a Gateway. */
const seen = await Bun.file(join(FIXTURE, "seen.json")).json();

/** The state in a new home, with the date this long after it was written. */
async function upgraded(afterMs: number) {
  const clock = scratchDir();
  const offset = Math.ceil((seen.madeAtMs + afterMs - Date.now()) / 1000);
  writeFileSync(join(clock, "clock"), offset < 0 ? String(offset) : `+${offset}`);
  const product = newProduct(clockEnvironment(clock));
  await Bun.$`tar --no-same-owner -xpzf ${join(FIXTURE, "state.tar.gz")} -C ${product.home}`;
  // The one thing that a move to another home has to change: the exec socket is stored with its whole path.
  using shared = new Database(join(product.profile.stateDir, "state/openclaw.sqlite"));
  shared.run(
    "UPDATE exec_approvals_config SET raw_json = replace(raw_json, ?1, ?2), socket_path = replace(socket_path, ?1, ?2)",
    [RELEASED_HOME, product.home],
  );
  const cli: Cli = {
    start: (args, stdin) => product.start("openclaw-mac", args, { cwd: "/", stdin }),
    run: (args, stdin) => cli.start(args, stdin).finished(),
  };
  return Object.assign(product, { owner: cli });
}

/** Runs it, and denies it if the owner is asked. */
async function outcomeOf(cli: Cli, ...command: string[]): Promise<string> {
  let outcome: string | undefined;
  let asked = false;
  void cli.run(["exec", "--no-launch", "--", ...command]).then(({ exitCode, stdout, stderr }) => {
    outcome = exitCode === 0 ? stdout.trim() : stderr;
  });
  while (outcome === undefined)
    for (const { id } of await jsonOf(cli, "approvals", "pending")) {
      asked = true;
      await cli.run(["approvals", "deny", id]);
    }
  return asked ? "asked" : outcome;
}

function storedIn({ profile: { hostDir, stateDir } }) {
  using db = new Database(join(hostDir, "host.sqlite"));
  const rowsOf = (table: string) => db.query(`SELECT * FROM ${table}`).all();
  const paths = ["openclaw.json", ...new Bun.Glob("host/**").scanSync(stateDir)];
  return {
    version: db.query("PRAGMA user_version").get().user_version,
    gateways: [...rowsOf("saved_gateways"), ...rowsOf("secret_revisions")],
    audit: rowsOf("audit"),
    files: Object.fromEntries(
      paths
        .filter((path) => !/\.(sqlite|lock)/.test(path))
        .map((path) => [path, readFileSync(join(stateDir, path), "utf8")]),
    ),
  };
}

const withoutEnd = ({ expiresAtMs, ...grant }) => ({ ...grant, isTimed: expiresAtMs !== null });
const grantOf = (grants, program) => grants.find(({ pattern }) => pattern.endsWith(`/${program}`));

describeWith(["/usr/share/doc/libfaketime"], "the state directory of the last release", () => {
  test("an hour later, all of it is shown, presented and enforced, and nothing is rewritten", async () => {
    using gateway = await startRecordingGateway(seen.tls);
    await using product = await upgraded(HOUR_MS);
    const { owner } = product;
    const before = storedIn(product);
    expect(before.version).toBe(3);

    expect(await jsonOf(owner, "audit")).toMatchObject(seen.audit);
    expect(await jsonOf(owner, "settings", "list")).toEqual(expect.arrayContaining(seen.settings));
    const { rules, values } = seen.policy;
    expect(await jsonOf(owner, "policy", "show")).toMatchObject({ rules, values });
    const grants = await jsonOf(owner, "grants", "list");
    // The one for `seq` was given for ten minutes.
    const live = seen.grants.filter((grant) => grant !== grantOf(seen.grants, "seq"));
    expect(grants.map(withoutEnd)).toMatchObject(live.map(withoutEnd));
    // This machine's uptime counts against a grant too.
    const earlierMs = grantOf(live, "dirname").expiresAtMs - grantOf(grants, "dirname").expiresAtMs;
    expect(earlierMs).toBeWithin(-60_000, uptime() * 1000);

    const app = await product.startApp();
    expect(await connectAll(owner, seen.pin, gateway.arrivals)).toEqual(seen.arrivals);
    expect(await jsonOf(owner, "gateway", "list")).toMatchObject(seen.gateways);

    expect(await outcomeOf(owner, "uname", "-m")).toBe((await Bun.$`uname -m`.text()).trim());
    expect(await outcomeOf(owner, "uname", "-a")).toContain("That tells too much");
    expect(await outcomeOf(owner, "nproc", "--all")).toBe("asked");
    expect(await outcomeOf(owner, "basename", "/a/b")).toBe("b");
    expect(await outcomeOf(owner, "basename", "/a/c")).toBe("asked");
    expect(await outcomeOf(owner, "dirname", "/a/b")).toBe("/a");
    expect(await outcomeOf(owner, "seq", "2")).toBe("asked");
    await app.stop();

    const after = storedIn(product);
    expect(after.gateways).toMatchObject(before.gateways);
    expect(after.audit.slice(0, before.audit.length)).toMatchObject(before.audit);
    const added = after.audit.slice(before.audit.length);
    expect(added.filter(({ kind }) => kind === "run")).toHaveLength(3);
    // What the release had last seen of the policy is still known, so no change is reported.
    expect(added.filter(({ kind }) => kind === "policy")).toEqual([]);
    const { "host/app.log": log, ...files } = before.files;
    expect(Object.keys(files)).toHaveLength(14);
    expect(after.files).toMatchObject(files);
    expect((await owner.run(["logs"])).stdout).toContain(log.split("\n")[0]);
  });

  test("once its time is up, a timed grant has ended and the others have not", async () => {
    await using product = await upgraded(3651 * DAY_MS);
    const verdictOn = async (program) =>
      (await jsonOf(product.owner, "policy", "check", "--", program, "/a/b")).verdict;
    expect([await verdictOn("dirname"), await verdictOn("basename")]).toEqual(["ask", "allow"]);
    const lasting = seen.grants.filter(({ expiresAtMs }) => expiresAtMs === null);
    expect(await jsonOf(product.owner, "grants", "list")).toMatchObject(lasting);
  });
});
