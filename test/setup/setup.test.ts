// What needs no Gateway. The rest is in journeys/setup.test.ts.
import { expect, test } from "bun:test";
import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { refusingGateway } from "../service/support.ts";
import { freePort } from "../support/harness/upstream/environment.ts";
import { newProduct } from "../support/product.ts";
import { scratchDir } from "../support/scratch.ts";
import { KEYS, newOwner, setupInTerminal } from "./support.ts";

const alone = () => newProduct({ PATH: scratchDir(), OPENCLAW_GATEWAY_PORT: String(freePort()) });
const expired = Buffer.from('{"url":"ws://127.0.0.1:1","bootstrapToken":"t","expiresAtMs":1}').toString("base64url");

test.each([
  [[], "", 1, "Pass --yes"],
  [["--yes"], "", 1, "No Gateway is set"],
  [["--yes", "--pair", "secret"], "", 1, "Use --pair-file or --pair-stdin"],
  [["--yes", "--pair-stdin", "--local"], "x", 1, "takes no --local"],
  [["--yes", "--pair-stdin", "--policy", "deny"], "nonsense", 3, "not a setup code"],
  [["--yes", "--pair-stdin", "--policy", "deny"], expired, 3, "has expired"],
  [["--yes", "--direct-url", "http://127.0.0.1", "--policy", "deny"], "", 3, "looks like ws://"],
  [["--yes", "--local", "--policy", "deny", "--folder", ".", "--folder", "missing"], "", 3, "not a folder"],
  [["--yes", "--local", "--folder", ".ssh"], "", 3, "hidden"],
])("%j is refused before anything is changed", async (args, stdin, status, message) => {
  await using product = alone();
  mkdirSync(join(product.home, ".ssh"));
  const { exitCode, stderr } = await product.cli(["setup", ...args], { stdin });
  expect([exitCode, stderr]).toEqual([status, expect.stringContaining(message)]);
  expect(readdirSync(product.home)).toEqual([".ssh"]);
});

test.each([
  ["a choice", []],
  ["a secret", [["Look on the local network", KEYS.down + KEYS.down + KEYS.enter]]],
])("Ctrl-C at %s changes nothing", async (_name, answers) => {
  await using product = alone();
  await using setup = setupInTerminal(product);
  for (const [question, keys] of answers) await setup.answer(question, keys);
  await setup.answer(answers.length > 0 ? "Paste the setup code" : "Look on the local network", KEYS.interrupt);
  await setup.until("Cancelled.");
  expect([await setup.exited, readdirSync(product.home)]).toEqual([3, []]);
});

test("a refused token ends it with the cause, and the policy is in force by then", async () => {
  using gateway = refusingGateway();
  await using owner = newOwner();
  const args = [
    "setup",
    "--yes",
    "--policy",
    "deny",
    "--direct-url",
    `ws://127.0.0.1:${gateway.port}`,
    "--token-stdin",
  ];
  const { exitCode, stdout, stderr } = await owner.cli(args, { stdin: "made-up-token" });
  expect([exitCode, stderr]).toEqual([3, expect.stringContaining("refused the token")]);
  expect(stdout + stderr).not.toContain("made-up-token");
  expect((await owner.json("policy", "show")).values.security.value).toBe("deny");
});
