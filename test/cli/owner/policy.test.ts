import { expect, test } from "bun:test";
import { readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { writePrivateFile } from "../../../src/state/files/text.ts";
import { State } from "../../../src/state/state.ts";
import { ASK_ON_MISS, askApp, traced } from "../../support/exec.ts";
import { newProduct, setPolicy } from "../../support/product.ts";
import { scratchDir } from "../../support/scratch.ts";

async function policy(product, ...args) {
  const { exitCode, stdout, stderr } = await product.cli(["--json", "policy", ...args]);
  expect({ exitCode, stderr }).toEqual({ exitCode: 0, stderr: "" });
  return JSON.parse(stdout);
}
const check = (product, ...argv) => policy(product, "check", "--", ...argv);
const setRules = (product, rules) =>
  writePrivateFile(join(product.profile.hostDir, "rules.json5"), JSON.stringify({ rules }));
const setConfig = (product, exec) => writePrivateFile(product.profile.configPath, JSON.stringify({ tools: { exec } }));

test("with the app stopped it runs nothing and writes nothing", async () => {
  await using product = newProduct();
  const command = traced();
  expect(await check(product, ...command.argv)).toMatchObject({
    verdict: "allow",
    layer: "the built-in default",
    programs: [{ name: "/usr/bin/touch", path: "/usr/bin/touch" }],
    changes: [],
  });
  await policy(product, "show");
  expect(command.ran()).toBe(false);
  expect(readdirSync(product.home)).toEqual([]);
});

test("the change that it proposes lets the command run in the app, and nothing wider", async () => {
  await using product = newProduct();
  await product.startApp();
  const twoRules = [
    { decision: "ask", argv: ["id"] },
    { decision: "deny", argv: ["id", "-u"] },
  ];
  const cases = [
    { argv: ["id", "-u"], other: ["id", "-g"], was: "ask", edits: 1 },
    { argv: ["echo", "a b", "(.*)"], other: ["echo", "a", "b", "(.*)"], was: "ask", edits: 1 },
    { argv: ["sh", "-c", "uname && id && id"], other: ["uname", "-a"], was: "ask", edits: 2 },
    { argv: ["sh", "-c", "id > out"], other: ["id"], was: "ask", edits: 1 },
    {
      argv: ["id"],
      other: ["uname"],
      was: "deny",
      edits: 4,
      main: { security: "deny", ask: "always" },
      exec: { mode: "deny" },
    },
    { argv: ["awk", "BEGIN{}"], other: ["awk", "END{}"], was: "ask", edits: 2, exec: { strictInlineEval: true } },
    { argv: ["sh", "-c", "true && id -u"], other: ["id"], was: "deny", edits: 3, rules: twoRules },
  ];
  for (const { argv, other, was, edits, main = {}, exec = {}, rules = [] } of cases) {
    const save = async (kept) => {
      await setPolicy(product, { ...ASK_ON_MISS, agents: { main } });
      setConfig(product, exec);
      setRules(product, kept);
    };
    await save(rules);
    const { verdict, changes } = await check(product, ...argv);
    expect([argv, verdict, changes.length]).toEqual([argv, was, edits]);
    expect((await askApp(product, argv)).ok).toBe(false);

    for (const { kind, where, key, value, entry } of changes) {
      if (kind === "add-entry") main.allowlist = [...(main.allowlist ?? []), entry];
      if (kind === "set") (where.endsWith("openclaw.json") ? exec : main)[key] = value;
    }
    await save(rules.filter((_, index) => !changes.some(({ rule }) => rule?.number === index + 1)));
    expect(await askApp(product, argv)).toMatchObject({ ok: true, payload: { exitCode: 0 } });
    expect((await askApp(product, other)).ok).toBe(false);
  }
  expect(await check(product, "no-such-program")).toMatchObject({ changes: null, programs: [{ path: null }] });
});

test("it names the rule, and a broken file is a verdict too", async () => {
  await using product = newProduct();
  setRules(product, [{ decision: "deny", argv: ["id", "-u"], reason: "private" }]);
  expect((await product.cli(["policy", "check", "--", "sh", "-c", "true && id -u"])).stdout).toMatch(
    /^Verdict\tdeny\nDecided by\trules.json5\nReason\trule 1 .*private\n.*id: \/usr\/bin\/id\nTo allow\tremove or narrow rule 1/s,
  );
  setRules(product, [{ decision: "maybe" }]);
  expect(await check(product, "id")).toMatchObject({ verdict: "deny", reasons: [expect.stringContaining("line 1")] });
  for (const args of [[], ["--agent", "*", "--", "id"]])
    expect((await product.cli(["policy", "check", ...args])).exitCode).toBe(1);
  expect((await product.cli(["policy", "check", "--cwd", "absent", "--", "id"])).stderr).toContain("does not exist");
});

test("it looks programs up as the running app does", async () => {
  await using product = newProduct();
  const dir = scratchDir();
  writeFileSync(join(dir, "id"), "#!/bin/sh\n", { mode: 0o755 });
  await product.startApp(undefined, { env: { PATH: `${dir}:/usr/bin` } });
  expect((await check(product, "id")).programs).toEqual([{ name: "id", path: join(dir, "id") }]);
});

test("a timed grant is shown, and counts for its own agent", async () => {
  await using product = newProduct();
  await setPolicy(product, ASK_ON_MISS);
  using state = new State(product.profile, product.env);
  const { id } = await state.timedGrants.add(
    { agentId: "main", scope: "program", pattern: "/usr/bin/id", allows: "id" },
    600_000,
  );
  expect((await policy(product, "show")).grants).toMatchObject([{ id }]);
  expect((await check(product, "id")).verdict).toBe("allow");
  expect((await policy(product, "check", "--agent", "other", "--", "id")).verdict).toBe("ask");
});

test("show gives each value's source, and warns only of what has no effect", async () => {
  await using product = newProduct();
  symlinkSync("/usr/bin/id", join(product.home, "link"));
  symlinkSync("/usr/bin", join(product.home, "bin"));
  const sound = ["id", "/usr/bin/id", "/usr/**", "**/id", "g*", { pattern: "id", argPattern: "^(?!.*-g)" }];
  const dead = [
    ["/no/such", "does not exist"],
    ["no-such", "not found in PATH"],
    ["~/link", "Use /usr/bin/id."],
    ["~/bin/*", "Use /usr/bin/*."],
    ["/usr/bin", "is a directory"],
    ["bin/id", "not an absolute path"],
    ["git status", "arguments in argPattern"],
    ["/usr/bin/env", "wrapper"],
    [{ pattern: "id", argPattern: "(" }, "cannot be evaluated"],
    [{ pattern: "id", source: "allow-always" }, "did not bind the directory"],
    [{ pattern: "id", args: "-u" }, "agents.main.allowlist.16.args"],
  ];
  const allowlist = [...sound, ...dead.map(([entry]) => entry)];
  await setPolicy(product, { ...ASK_ON_MISS, agents: { main: { allowlist }, "*": { autoApprove: true } } });
  setConfig(product, { ask: "always", allowAll: true, timeoutSeconds: 5 });
  setRules(product, [
    { decision: "ask", argv: ["rm"] },
    { decision: "deny", argv: ["ls"], agent: "other" },
  ]);
  const shown = await policy(product, "show");
  expect(shown).toMatchObject({
    values: {
      security: { value: "allowlist", source: "defaults in the approvals document" },
      ask: { value: "always", source: "tools.exec in openclaw.json" },
    },
    rules: [{ argv: ["rm"] }],
  });
  const phrases = [...dead.map(([, phrase]) => phrase), "agents.*.autoApprove", "tools.exec.allowAll"];
  expect((await product.cli(["policy"])).stdout.match(/^Warning.*/gm)).toEqual(
    phrases.map((phrase) => expect.stringContaining(phrase)),
  );
});
