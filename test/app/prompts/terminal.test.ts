import { expect, test } from "bun:test";
import { mkdirSync, realpathSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ASK_ON_MISS, askApp, storedIn, traced } from "../../support/exec.ts";
import { newProduct, setPolicy } from "../../support/product.ts";
import { appInTerminal, QUESTION } from "../../support/terminal.ts";

const refused = (refusal) => ({ ok: false, error: { refusal } });
const printed = (stdout) => ({ ok: true, payload: { exitCode: 0, stdout } });

test("allow once shows what will run, runs it, and stores nothing", async () => {
  await using app = await appInTerminal();
  const before = await storedIn(app.product);
  for (const keys of ["o", "  YES "]) {
    const reply = askApp(app.product, ["echo", "two words"], { env: { GREETING: "a secret" } });
    const prompt = await app.answer(keys);
    expect(prompt).toMatch(/Command +echo 'two words'/);
    for (const fact of [app.product.home, realpathSync("/bin/echo"), "GREETING", "main"])
      expect(prompt).toContain(fact);
    expect(await reply).toMatchObject(printed("two words\n"));
  }
  expect(app.screen()).not.toContain("a secret");
  expect(await storedIn(app.product)).toEqual(before);
});

test("always outlasts the app, for those arguments alone", async () => {
  await using app = await appInTerminal();
  const reply = askApp(app.product, ["/bin/echo", "again"]);
  await app.answer("a");
  expect(await reply).toMatchObject(printed("again\n"));
  app.type("\x03");
  expect(await app.exited).toBe(0);

  await app.product.startApp();
  expect(await askApp(app.product, ["/bin/echo", "again"])).toMatchObject(printed("again\n"));
  expect(await askApp(app.product, ["/bin/echo", "other"])).toMatchObject(refused("approval-required"));
});

test("deny runs nothing, and neither a bare Enter nor a line meant for something else answers", async () => {
  await using app = await appInTerminal();
  const command = traced();
  const reply = askApp(app.product, command.argv);
  for (const line of ["", " ", "no way to know", "d"]) await app.answer(line);
  expect(await reply).toMatchObject(refused("user-denied"));
  expect(command.ran()).toBe(false);
});

test("a denial can carry a note", async () => {
  await using app = await appInTerminal();
  const reply = askApp(app.product, traced().argv);
  await app.answer("t");
  await app.until("Your note");
  app.type(`${"x".repeat(1001)}\r`);
  await app.until("at most 1000");
  app.type("Try Staging\r");
  expect((await reply).error.message).toBe("SYSTEM_RUN_DENIED: user denied\nThe owner says: Try Staging");
});

test("an answer that is unknown or was not offered is asked for again", async () => {
  await using app = await appInTerminal({ defaults: { security: "allowlist", ask: "always" } });
  const reply = askApp(app.product, ["/bin/echo"]);
  expect(await app.answer("ok then")).not.toContain("Always");
  await app.answer("a");
  await app.answer("d");
  expect(await reply).toMatchObject(refused("user-denied"));
});

test("Ctrl-D ends one prompt without a decision, and the next is asked", async () => {
  await using app = await appInTerminal();
  const first = askApp(app.product, ["/bin/echo", "first"]);
  await app.until(QUESTION);
  app.type("\x04");
  expect(await first).toMatchObject(refused("prompt-failed"));
  const second = askApp(app.product, ["/bin/echo", "second"]);
  await app.answer("o");
  expect(await second).toMatchObject(printed("second\n"));
});

test("an unanswered prompt times out, whatever askFallback says", async () => {
  await using app = await appInTerminal({ defaults: { ...ASK_ON_MISS.defaults, askFallback: "full" } });
  await app.product.cli(["settings", "set", "approvals.timeoutSeconds", "0.3"]);
  const command = traced();
  expect(await askApp(app.product, command.argv)).toMatchObject(refused("prompt-timeout"));
  await app.until("Withdrawn");
  expect(command.ran()).toBe(false);

  await app.product.cli(["settings", "set", "approvals.timeoutSeconds", "120"]);
  const next = askApp(app.product, ["/bin/echo", "next"]);
  await app.answer("o");
  expect(await next).toMatchObject(printed("next\n"));
});

test("without a terminal there is nobody to ask", async () => {
  await using product = newProduct();
  await setPolicy(product, ASK_ON_MISS);
  await product.startApp(undefined, { stdin: "o\n" });
  const { error } = await askApp(product, ["/bin/echo"]);
  expect(error).toMatchObject({ refusal: "approval-required", detail: expect.stringContaining("nobody to ask") });
});

test("what was typed before a question is not its answer", async () => {
  await using app = await appInTerminal();
  const command = traced();
  // The terminal's echo shows that the keys have arrived. The second round follows a prompt, the first none.
  for (const typed of ["yes\ralways", "yes\ronce"]) {
    app.type(typed);
    await app.until(typed.slice(4));
    const reply = askApp(app.product, command.argv);
    // The end of the line that was being typed would be an answer by itself.
    await app.answer("o");
    await app.answer("d");
    expect(await reply).toMatchObject(refused("user-denied"));
  }
  expect(command.ran()).toBe(false);
});

test("prompts come one at a time, and an answer typed twice counts once", async () => {
  await using app = await appInTerminal();
  const first = askApp(app.product, ["/bin/echo", "first"]);
  await app.until(QUESTION);
  const second = askApp(app.product, ["/bin/echo", "second"]);
  expect(await askApp(app.product, ["wc", "-l"])).toMatchObject({ ok: true });
  expect(app.screen()).not.toContain("second");
  app.type("o\ro\r");
  expect(await first).toMatchObject(printed("first\n"));
  expect(await app.answer("d")).toContain("second");
  expect(await second).toMatchObject(refused("user-denied"));
});

test("control and invisible characters are shown escaped", async () => {
  await using app = await appInTerminal();
  const text = "a\x1b[2J\r\nCommand ls\u202e\u200b";
  const reply = askApp(app.product, ["/bin/echo", text], { sessionKey: "s\x1b]0;title\x07" });
  const prompt = await app.answer("o");
  expect(prompt).toContain(String.raw`a\u{1b}[2J\r\nCommand ls\u{202e}\u{200b}`);
  expect(prompt.replaceAll("\r\n", "")).not.toMatch(/[\p{Cc}\p{Cf}]/u);
  expect(await reply).toMatchObject(printed(`${text}\n`));
});

test("a command longer than the terminal's buffer is shown whole", async () => {
  await using app = await appInTerminal();
  const long = "x".repeat(120_000);
  // Twice, since reading the first answer could leave the terminal non-blocking.
  for (let round = 0; round < 2; round++) {
    const reply = askApp(app.product, ["/bin/echo", long]);
    expect((await app.answer("o")).includes(long)).toBe(true);
    expect((await reply).payload.stdout.length).toBe(long.length + 1);
  }
});

test("a prompt is withdrawn when its caller leaves, and a late answer approves nothing", async () => {
  await using app = await appInTerminal();
  const command = traced();
  const caller = app.product.start("openclaw-mac", ["exec", "--no-launch", "--", ...command.argv]);
  await app.until(QUESTION);
  process.kill(caller.pid, "SIGKILL");
  await app.until("Withdrawn");
  app.type("always\r");
  await app.until("always");
  const next = askApp(app.product, command.argv);
  await app.answer("d");
  expect(await next).toMatchObject(refused("user-denied"));
  expect(command.ran()).toBe(false);
});

test("a rule revoked while a request waits stays revoked", async () => {
  await using app = await appInTerminal({ ...ASK_ON_MISS, agents: { main: { allowlist: [{ pattern: "uname" }] } } });
  const command = traced();
  const reply = askApp(app.product, command.argv);
  await app.until(QUESTION);
  await setPolicy(app.product, ASK_ON_MISS);
  app.type("a\r");
  expect(await reply).toMatchObject(refused("policy-changed"));
  expect(command.ran()).toBe(false);
  expect((await storedIn(app.product)).document.agents).toEqual({});
});

test("a script that is edited while its prompt is open does not run", async () => {
  await using app = await appInTerminal();
  const command = traced();
  const script = join(app.product.home, "job.sh");
  for (const argv of [["/bin/sh", script], [script]]) {
    writeFileSync(script, "#!/bin/sh\necho harmless\n", { mode: 0o755 });
    const reply = askApp(app.product, argv);
    await app.until(QUESTION);
    writeFileSync(script, `#!/bin/sh\n${command.argv.join(" ")}\n`);
    app.type("o\r");
    expect(await reply).toMatchObject(refused("script-changed"));
  }
  expect(command.ran()).toBe(false);
});

test("nothing runs in a directory that is replaced while the prompt is open", async () => {
  await using app = await appInTerminal();
  const command = traced();
  const cwd = join(app.product.home, "work");
  mkdirSync(cwd);
  const reply = askApp(app.product, command.argv, { cwd });
  await app.until(QUESTION);
  renameSync(cwd, `${cwd}.old`);
  mkdirSync(cwd);
  app.type("o\r");
  expect(await reply).toMatchObject(refused("cwd-changed"));
  expect(command.ran()).toBe(false);
});

test("Ctrl-C at a prompt stops the app and tells the caller", async () => {
  await using app = await appInTerminal();
  const reply = askApp(app.product, ["/bin/echo"]);
  await app.until(QUESTION);
  app.type("\x03");
  expect(await reply).toMatchObject(refused("cancelled"));
  expect(await app.exited).toBe(0);
});
