import { afterAll, beforeAll, expect, test } from "bun:test";
import { realpathSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { TimedGrants } from "../../../src/state/grants/timed.ts";
import { State } from "../../../src/state/state.ts";
import { ASK_ON_MISS, askApp, storedIn, traced } from "../../support/exec.ts";
import type { Product, Running } from "../../support/harness/product.ts";
import { LINUX } from "../../support/platform.ts";
import { newProduct, setPolicy } from "../../support/product.ts";
import { describeWith } from "../../support/programs.ts";
import { scratchDir } from "../../support/scratch.ts";
import { QUESTION } from "../../support/terminal.ts";
import { json, pending, watchIn } from "./support.ts";

let product: Product;
let app: Running;
const ran = { ok: true, payload: { exitCode: 0 } };
const refused = (refusal) => ({ ok: false, error: { refusal } });

beforeAll(async () => {
  product = newProduct();
  await setPolicy(product, ASK_ON_MISS);
  app = await product.startApp(["--headless", "--attach-only"]);
});
afterAll(() => product?.[Symbol.asyncDispose]());

/** Sends a request that must wait, answers it, and gives it with the reply. */
async function answered(argv, answer, fields = {}) {
  const reply = askApp(product, argv, fields);
  const [request] = await pending(product);
  const [verb, ...flags] = answer.split(" ");
  const result = await json(product, "approvals", verb, request.id, ...flags);
  return { request, result, reply: await reply };
}
const asks = async (argv, fields = {}) =>
  expect((await answered(argv, "deny", fields)).reply).toMatchObject(refused("user-denied"));

test("the setting is followed at once, both ways", async () => {
  expect((await json(product, "approvals", "pending")).error.code).toBe("approvals_off");
  await product.cli(["settings", "set", "approvals.terminal", "true"]);
  const reply = askApp(product, traced().argv);
  await pending(product);
  await product.cli(["settings", "set", "approvals.terminal", "false"]);
  expect(await reply).toMatchObject(refused("approval-required"));
  await product.cli(["settings", "set", "approvals.terminal", "true"]);
});

test("all requests wait together, and a bad or late answer changes nothing", async () => {
  const [first, second] = [traced(), traced()];
  const caller = new AbortController();
  const withdrawn = askApp(product, first.argv, {}, caller.signal).catch(() => {});
  await pending(product);
  const reply = askApp(product, second.argv);
  const [one, two] = await pending(product, 2);
  for (const flags of ["--for=soon", "--for=0s", "--for=10", "--scope=subcommand", "--scope=all"])
    expect((await json(product, "approvals", "allow", two.id, flags)).error.code).toBe("usage");
  await json(product, "approvals", "allow", two.id);
  expect(await reply).toMatchObject(ran);
  caller.abort();
  await Promise.all([withdrawn, pending(product, 0)]);
  for (const id of [one.id, two.id, "nothing"])
    expect((await json(product, "approvals", "allow", id, "--for=1h")).error.code).toBe("not_found");
  expect([first.ran(), await json(product, "grants", "list")]).toEqual([false, []]);
});

test.each([
  [["/bin/sh", "-c", "expr length abc"], "exact subcommand program"],
  [["cat", "notes"], "exact program"],
  [["/bin/sh", "-c", "id; id"], "exact program"],
  [["/bin/sh", "-c", "id > out"], ""],
  [["/bin/sh"], ""],
  [["awk", "BEGIN {}"], "exact"],
  [["xargs", "id"], "exact"],
  ...(LINUX ? [[["setsid", "id"], ""]] : []),
])("%j is offered as: %s", async (argv, scopes) => {
  const { request } = await answered(argv, "deny");
  expect(request.offers.map(({ scope }) => scope).join(" ")).toBe(scopes);
});

test("a lasting subcommand is an ordinary entry, for that agent and that whole word, until it is revoked", async () => {
  const { result } = await answered(["/bin/sh", "-c", "echo status -s"], "allow --scope=subcommand");
  const { id } = result.grant;
  const entry = { id: `${id}:echo`, pattern: realpathSync("/bin/echo"), argPattern: "^status\0" };
  expect((await storedIn(product)).document.agents.main.allowlist).toMatchObject([entry]);
  expect(await askApp(product, ["echo", "status"])).toMatchObject(ran);
  await asks(["echo", "statuses"]);
  await asks(["echo", "status"], { agentId: "other" });
  expect(await json(product, "grants", "revoke", id)).toMatchObject({ scope: "subcommand", expiresAtMs: null });
  await asks(["echo", "status"]);
  expect((await json(product, "grants", "revoke", id)).error.code).toBe("not_found");
});

describeWith(["perl"], "a script", () => {
  test("takes any arguments, while another script, one of the same name and inline code still ask", async () => {
    const [cwd, elsewhere] = [scratchDir(), scratchDir()];
    for (const path of [join(cwd, "a.pl"), join(cwd, "b.pl"), join(elsewhere, "a.pl")]) writeFileSync(path, "1;");
    const { request, result } = await answered(["perl", "a.pl", "x"], "allow --scope=script", { cwd });
    expect(request.offers.map(({ scope }) => scope)).toEqual(["exact", "script"]);
    expect(await askApp(product, ["/bin/sh", "-c", "perl ./a.pl y z"], { cwd })).toMatchObject(ran);
    await asks(["perl", "b.pl"], { cwd });
    await asks(["perl", "a.pl"], { cwd: elsewhere });
    await asks(["perl", "-e", "1", "a.pl"], { cwd });
    await json(product, "grants", "revoke", result.grant.id);
  });
});

test("a timed grant survives a restart unextended, stays out of the document, and beats no stricter policy", async () => {
  const { argv } = traced();
  const { grant } = (await answered(argv, "allow --for=10m")).result;
  await app.stop();
  const [listed] = await json(product, "grants", "list");
  expect(listed).toMatchObject({ id: grant.id, scope: "exact" });
  expect(listed.expiresAtMs).toBeLessThanOrEqual(grant.expiresAtMs);
  app = await product.startApp(["--headless", "--attach-only"]);
  expect(await askApp(product, argv)).toMatchObject(ran);
  expect((await storedIn(product)).json).not.toContain("touch");
  await asks(traced().argv);

  await setPolicy(product, { defaults: { security: "allowlist", ask: "always" } });
  expect((await answered(argv, "deny")).request.offers).toEqual([]);
  await setPolicy(product, { defaults: { security: "deny" } });
  expect(await askApp(product, argv)).toMatchObject(refused("security-deny"));
  await setPolicy(product, ASK_ON_MISS);
  const rules = join(product.profile.hostDir, "rules.json5");
  writeFileSync(rules, '{rules: [{decision: "ask", argv: ["touch"]}]}');
  expect((await answered(argv, "deny")).request.offers).toEqual([]);
  rmSync(rules);
  await json(product, "grants", "revoke", grant.id);
  await asks(argv);
  const records = (await json(product, "audit")).filter(({ reason }) => reason?.includes(grant.id));
  expect(records.map(({ kind }) => kind)).toEqual(["grant", "run", "revocation"]);
});

test.each([
  ["both clocks run on", 59_000, 59_000, 1],
  ["its time is up", 60_000, 60_000, 0],
  ["the date was set back a little", 1000, 60_000, 0],
  ["the date was set back to before it", -1, 1000, 0],
  ["the machine rebooted at once", 30_000, -990_000, 1],
  ["the machine rebooted, and the date was set back", 1000, -900_000, 0],
])("a grant for a minute, when %s (with stand-in clocks)", async (_when, wall, uptime, live) => {
  await using scratch = newProduct();
  using state = new State(scratch.profile, {});
  const at = (wallMs, uptimeMs) =>
    new TimedGrants(state.database, () => ({ wallMs: 1e12 + wallMs, uptimeMs: 1e6 + uptimeMs }));
  at(0, 0).add({ agentId: "main", scope: "program", pattern: "/bin/id", allows: "" }, 60_000);
  expect([at(wall, uptime).live().length, at(1, 1).live().length]).toEqual([live, live]);
});

test("watch ignores type-ahead, escapes what it shows, and follows other answers", async () => {
  await using watch = watchIn(product);
  await watch.until("Waiting for requests");
  watch.type("o\r");
  await watch.until("o\r\n");
  const reply = askApp(product, ["echo", "\x1b[2J\u202e"]);
  const shown = await watch.until(QUESTION);
  expect(["\x1b", "\u202e"].filter((char) => shown.includes(char))).toEqual([]);
  const [{ id }] = await pending(product);
  expect(shown).toContain(id);
  await json(product, "approvals", "deny", id);
  expect(await reply).toMatchObject(refused("user-denied"));
  await watch.until("answered elsewhere");

  const next = askApp(product, ["echo", "next"]);
  await watch.until(QUESTION);
  watch.type("o\r");
  expect(await next).toMatchObject(ran);
  await watch.until("Waiting for requests");
  watch.type("\x03");
  expect(await watch.exited).toBe(0);
  expect(await product.cli(["approvals", "watch"])).toMatchObject({ exitCode: 1 });
});
