// What other programs may do to our files: lock them, replace them, or put something else in their place.
import { Database } from "bun:sqlite";
import { afterAll, expect, test } from "bun:test";
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { callApp } from "../../src/api/operation-client.ts";
import { writePrivateFile } from "../../src/state/files/text.ts";
import { HostDatabase } from "../../src/state/host-database.ts";
import { openSecretStore } from "../../src/state/secrets.ts";
import { askApp, socketOf, traced } from "../support/exec.ts";
import { SRC, spawnScript } from "../support/processes.ts";
import { newProduct, setPolicy, withApprovals } from "../support/product.ts";

const product = newProduct();
const { stateDir, hostDir } = product.profile;
await product.startApp();
afterAll(() => product[Symbol.asyncDispose]());

const OBSTACLES: [cause: string, make: (path: string) => unknown][] = [
  ["a named pipe", (path) => Bun.spawnSync(["mkfifo", path])],
  ["a device", (path) => symlinkSync("/dev/zero", path)],
  ["a directory", (path) => mkdirSync(path)],
];
const HUGE: (typeof OBSTACLES)[number] = [
  "larger than 2 MiB",
  (path) => [writePrivateFile(path, ""), truncateSync(path, 2 ** 31)],
];

test.each(["openclaw.json", "part.json5", ".env", "host/settings.json5", "host/rules.json5"])(
  "what is not a small regular file is refused with the cause: %s",
  async (name) => {
    const path = join(stateDir, name);
    writePrivateFile(join(stateDir, "part.json5"), '{ note: "${UNSET}" }');
    writePrivateFile(join(stateDir, "openclaw.json"), '{ $include: "part.json5" }');
    for (const [cause, make] of [...OBSTACLES, HUGE]) {
      rmSync(path, { recursive: true, force: true });
      make(path);
      expect(JSON.stringify(await askApp(product, ["true"]).catch(String))).toMatch(new RegExp(`${name}.*${cause}`));
    }
    writePrivateFile(path, "{}");
    expect(await askApp(product, ["true"])).toMatchObject({ ok: true });
  },
);

test.each(OBSTACLES)("%s is no secret and no database", async (cause, make) => {
  await using own = newProduct();
  for (const name of ["host/secrets/key.secret", "host/host.sqlite", "state/openclaw.sqlite"]) {
    mkdirSync(join(own.profile.stateDir, name, ".."), { recursive: true });
    make(join(own.profile.stateDir, name));
  }
  await expect(openSecretStore("file", own.profile).get("key")).rejects.toThrow(cause);
  for (const args of [["audit"], ["policy", "show"]]) expect((await own.cli(args)).stderr).toContain(cause);
});

test("commands wait for a locked host.sqlite while status answers, and are told if the lock stays", async () => {
  await askApp(product, ["true"]);
  using db = new Database(join(hostDir, "host.sqlite"));
  db.run("PRAGMA busy_timeout = 5000; BEGIN IMMEDIATE");
  const blocked = traced();
  let answered = 0;
  const refused = Array.from({ length: 8 }, () => askApp(product, blocked.argv).finally(() => answered++));
  expect(await product.cli(["status"])).toMatchObject({ exitCode: 0 });
  expect(answered).toBe(0);
  for (const { error } of await Promise.all(refused)) expect(error.message).toMatch(/host\.sqlite.*keeps it locked/);
  expect(blocked.ran()).toBe(false);

  const waiting = askApp(product, blocked.argv);
  await callApp(product, "status", {});
  db.run("COMMIT");
  expect(await waiting).toMatchObject({ ok: true });
});

test("a run that stores nothing is judged while another program holds the approvals' write lock, by what is committed", async () => {
  await using own = newProduct();
  await setPolicy(own, { defaults: { security: "full" } });
  await own.startApp();
  using db = new Database(join(own.profile.stateDir, "state/openclaw.sqlite"));
  db.run(
    "BEGIN IMMEDIATE; UPDATE exec_approvals_config SET raw_json = json_set(raw_json, '$.defaults.security', 'deny')",
  );
  expect(await askApp(own, ["true"])).toMatchObject({ ok: true });
  db.run("COMMIT");
  expect(await askApp(own, ["true"])).toMatchObject({ error: { reason: "security=deny" } });
});

test("a change of the approvals that another writer overtakes is made again on the newer document", async () => {
  const own = newProduct();
  await setPolicy(own, { defaults: { security: "full" } });
  using db = new Database(join(own.profile.stateDir, "state/openclaw.sqlite"));
  const seen: unknown[] = [];
  const { document } = await withApprovals(own, (store) =>
    store.update(({ document }, save) => {
      if (seen.push(document.defaults.security) === 1)
        db.run("UPDATE exec_approvals_config SET raw_json = json_set(raw_json, '$.defaults.security', 'deny')");
      return save({ ...document, agents: { main: {} } });
    }),
  );
  expect(seen).toEqual(["full", "deny"]);
  expect(document).toMatchObject({ defaults: { security: "deny" }, agents: { main: {} } });
});

test("a database that is restored or removed under the app is opened anew, and the old one stays whole", async () => {
  const path = join(hostDir, "host.sqlite");
  const commandsIn = (file: string) => {
    using db = new Database(file);
    return db.query("SELECT command FROM audit WHERE command LIKE 'echo %'").values().flat();
  };
  await using other = newProduct();
  const backup = new HostDatabase(other.profile);
  await backup.write(() => {});
  backup.close();
  await askApp(product, ["echo", "old"]);
  renameSync(path, `${path}.old`);
  renameSync(backup.path, path);
  expect(await askApp(product, ["echo", "restored"])).toMatchObject({ ok: true });
  expect([commandsIn(`${path}.old`), commandsIn(path)]).toEqual([["echo old"], ["echo restored"]]);
  rmSync(path);
  expect(await askApp(product, ["echo", "afresh"])).toMatchObject({ ok: true });
  expect(commandsIn(path)).toEqual(["echo afresh"]);
});

test("an openclaw.sqlite that is newer than we know is not written", async () => {
  await using own = newProduct();
  await setPolicy(own, { defaults: { security: "allowlist" }, agents: { main: { allowlist: ["uname"] } } });
  await own.startApp();
  using db = new Database(join(own.profile.stateDir, "state/openclaw.sqlite"));
  db.run(`CREATE TABLE schema_meta (meta_key, role, schema_version);
    INSERT INTO schema_meta VALUES ('primary', 'global', 19); PRAGMA user_version = 19`);
  const row = () => db.query("SELECT * FROM exec_approvals_config").all();
  const before = row();
  expect((await askApp(own, ["uname"])).error.message).toContain("schema version 19, newer than the 18");
  expect(row()).toEqual(before);
  db.run("UPDATE schema_meta SET schema_version = 18; PRAGMA user_version = 18");
  expect(await askApp(own, ["uname"])).toMatchObject({ ok: true });
  expect(await socketOf(own)).toHaveProperty("token");
});

test("the drafts of killed writers are swept, also those of the first release, and no other file", async () => {
  await using own = newProduct();
  const uuid = crypto.randomUUID();
  const at = (name: string) => join(own.profile.stateDir, name);
  const drafts = [
    "mac-control.token.",
    "openclaw.json.",
    "host/node-service.json.",
    "host/secrets/",
    `host/secrets/${uuid}.tmp.`,
  ];
  const kept = [`theirs.${uuid}.tmp`, `host/secrets/key.secret.draft-01234567-${process.pid}.tmp`];
  for (const name of [...drafts.map((start) => `${start}${uuid}.tmp`), ...kept]) writePrivateFile(at(name), "made up");
  await spawnScript(`import { replaceFile } from "${SRC}/base/replace-file.ts";
    replaceFile("${at("host/secrets/token.secret")}", "made up", { onlyIf: () => process.kill(process.pid, "SIGKILL") });`)
    .exited;
  const left = () =>
    readdirSync(at(""), { recursive: true })
      .filter((name) => name.endsWith(".tmp"))
      .sort();
  expect(left()).toHaveLength(drafts.length + kept.length + 1);
  await own.startApp();
  expect(left()).toEqual(kept.sort());
  expect(existsSync(at("host/secrets/token.secret"))).toBe(false);
});
