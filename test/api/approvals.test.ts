import { expect, test } from "bun:test";
import { json, pending, watchIn } from "../policy/grants/support.ts";
import { setRules } from "../policy/rules/support.ts";
import { askApp } from "../support/exec.ts";
import { newProduct } from "../support/product.ts";
import { QUESTION } from "../support/terminal.ts";

test("the rule that asks reaches approvals pending and watch", async () => {
  await using product = newProduct();
  setRules(product.profile, [{ decision: "ask", argv: ["id"], reason: "it names me" }]);
  await json(product, "settings", "set", "approvals.terminal", "true");
  await product.startApp(["--headless", "--attach-only"]);
  const reply = askApp(product, ["id"]);
  expect((await pending(product))[0].rule).toContain("it names me");
  expect((await product.cli(["approvals", "pending"])).stdout).toMatch(/^\tWhy: .*it names me/m);
  await using watch = watchIn(product);
  expect(await watch.until(QUESTION)).toMatch(/Why +.*it names me/);
  watch.type("d\r");
  expect(await reply).toMatchObject({ ok: false, error: { refusal: "user-denied" } });
});
