import { expect, test } from "bun:test";
import { realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { json, pending } from "../../policy/grants/support.ts";
import { ASK_ON_MISS, askApp, storedIn } from "../../support/exec.ts";
import { newProduct, setPolicy } from "../../support/product.ts";
import { describeWith } from "../../support/programs.ts";
import { scratchDir } from "../../support/scratch.ts";
import { appInTerminal } from "../../support/terminal.ts";
import { waitFor } from "../../support/wait.ts";
import { nodeHostOf, RAN, refused } from "./support.ts";

test("always holds at once, and the Gateway sees its entry before and after a restart", async () => {
  await using app = await appInTerminal();
  async function expectGranted(node) {
    const { file } = (await node.invoke("system.execApprovals.get", {})).payload;
    expect(file.agents.main.allowlist.map(({ pattern }) => pattern)).toContain(realpathSync("/usr/bin/uname"));
    expect(await node.run(["uname"])).toMatchObject(RAN);
  }
  {
    await using node = nodeHostOf(app.product);
    const first = node.run(["uname"]);
    await app.answer("a");
    expect(await first).toMatchObject(RAN);
    await expectGranted(node);
  }
  expect(app.screen().match(/allow this command/g)).toHaveLength(1);
  app.type("\x03");
  await app.exited;
  await app.product.startApp();
  await using node = nodeHostOf(app.product);
  await expectGranted(node);
});

describeWith(["zsh"], "always on a command inside a shell", () => {
  test("names the command and never the shell", async () => {
    await using app = await appInTerminal();
    const first = askApp(app.product, ["zsh", "-c", "whoami"]);
    await app.answer("a");
    expect(await first).toMatchObject(RAN);
    const entries = JSON.stringify((await storedIn(app.product)).document.agents.main.allowlist.map((e) => e.pattern));
    expect(entries).toContain("whoami");
    expect(entries).not.toContain("zsh");
    const other = askApp(app.product, ["zsh", "-c", "id"]);
    expect(await app.answer("d")).toContain("zsh -c id");
    expect(await other).toMatchObject(refused("user-denied"));
  });
});

test("a timed grant lets a repeat pass, and asks again once its time is up", async () => {
  await using product = newProduct();
  await setPolicy(product, ASK_ON_MISS);
  await product.cli(["settings", "set", "approvals.terminal", "true"]);
  await product.startApp();
  const first = askApp(product, ["uname"]);
  const allowed = json(product, "approvals", "allow", (await pending(product))[0].id, "--for=4s");
  await first;
  expect(await askApp(product, ["uname"])).toMatchObject(RAN);
  const { expiresAtMs } = (await allowed).grant;
  await waitFor("the grant's end", () => Date.now() > expiresAtMs);
  expect(await json(product, "grants", "list")).toEqual([]);
  const later = askApp(product, ["uname"]);
  await json(product, "approvals", "deny", (await pending(product))[0].id);
  expect(await later).toMatchObject(refused("user-denied"));
});

test("a rule stops one subcommand by name, by path and in a chain, whatever was granted", async () => {
  const bin = scratchDir();
  const fixture = join(bin, "fixture");
  writeFileSync(fixture, '#!/bin/sh\necho "$1" >> "$0.log"\n', { mode: 0o755 });
  await using app = await appInTerminal();
  const { product } = app;
  await product.cli(["settings", "set", "exec.path", bin]);
  const granted = askApp(product, ["fixture", "send"]);
  await app.answer("a");
  expect(await granted).toMatchObject(RAN);
  const { agents } = (await storedIn(product)).document;
  writeFileSync(
    join(product.profile.hostDir, "rules.json5"),
    '{rules: [{decision: "deny", argv: ["fixture", "send"]}]}',
  );
  expect(await askApp(product, ["fixture", "send"])).toMatchObject(refused("rule-deny"));

  await setPolicy(product, { defaults: { security: "full", ask: "off" }, agents });
  for (const argv of [
    ["fixture", "send"],
    [fixture, "send"],
    ["/bin/sh", "-c", "fixture list && fixture send"],
  ])
    expect(await askApp(product, argv)).toMatchObject(refused("rule-deny"));
  expect(await askApp(product, ["fixture", "list"])).toMatchObject(RAN);
  expect(await Bun.file(`${fixture}.log`).text()).toBe("send\nlist\n");
});
