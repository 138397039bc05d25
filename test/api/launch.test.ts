import { expect, test } from "bun:test";
import { resolve } from "node:path";
import { openArgv } from "../../src/api/launch.ts";
import { resolveProfile } from "../../src/state/profile.ts";

test("open gives the app its log and a resolved state directory, since the app starts in /", () => {
  const env = { HOME: "/Users/me", OPENCLAW_STATE_DIR: "state" };
  const line = openArgv("/A.app", resolveProfile(undefined, env), env, "/app.log").join(" ");
  expect(line).toContain("--stderr /app.log --env HOME=/Users/me");
  expect(line).toContain(`--env OPENCLAW_STATE_DIR=${resolve("state")} --args`);
});
