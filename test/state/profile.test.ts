import { expect, test } from "bun:test";
import { join } from "node:path";
import { writePrivateFile } from "../../src/state/files/text.ts";
import { resolveProfile } from "../../src/state/profile.ts";
import { newProduct } from "../support/product.ts";
import { scratchDir } from "../support/scratch.ts";

test.each([
  [undefined, { OPENCLAW_HOME: " ~/other/ " }, [], "other/.openclaw", "other/.openclaw/openclaw.json"],
  [undefined, { OPENCLAW_HOME: "undefined" }, [], ".openclaw", ".openclaw/openclaw.json"],
  ["work", { OPENCLAW_HOME: "~/other" }, [], "other/.openclaw-work", "other/.openclaw-work/openclaw.json"],
  [undefined, { OPENCLAW_HOME: "~/o", OPENCLAW_STATE_DIR: "~/s", OPENCLAW_CONFIG_PATH: "~/c" }, [], "o/s", "o/c"],
  ["work", { OPENCLAW_STATE_DIR: "~/.openclaw" }, [], ".openclaw-work", ".openclaw-work/openclaw.json"],
  ["work", { OPENCLAW_STATE_DIR: "~/s" }, [], "s", "s/openclaw.json"],
  [undefined, {}, [".clawdbot/clawdbot.json"], ".clawdbot", ".clawdbot/clawdbot.json"],
  [undefined, {}, [".clawdbot/clawdbot.json", ".openclaw/x"], ".openclaw", ".clawdbot/clawdbot.json"],
  [undefined, {}, [".openclaw/clawdbot.json", ".openclaw/openclaw.json"], ".openclaw", ".openclaw/openclaw.json"],
])("profile %p with %j and the files %j is in %s", (flag, env, files, stateDir, configPath) => {
  const HOME = scratchDir();
  for (const file of files) writePrivateFile(join(HOME, file), "{}");
  expect(resolveProfile(flag, { HOME, ...env })).toMatchObject({
    home: HOME,
    stateDir: join(HOME, stateDir),
    configPath: join(HOME, configPath),
  });
});

test("the policy under OPENCLAW_HOME binds the app", async () => {
  await using product = newProduct({ OPENCLAW_HOME: "~/other" });
  writePrivateFile(join(product.home, "other/.openclaw/openclaw.json"), '{ tools: { exec: { security: "deny" } } }');
  await product.startApp();
  expect((await product.cli(["exec", "--", "true"])).stderr).toContain("security=deny");
});
