import { expect, test } from "bun:test";
import { Judge } from "../../src/exec/judge.ts";
import { EMPTY_DOCUMENT } from "../../src/policy/document.ts";
import { withUsage } from "../../src/policy/grants/grants.ts";
import { readRunRequest } from "../../src/policy/request.ts";
import { State } from "../../src/state/state.ts";
import { newProduct } from "../support/product.ts";

test("a use is noted, unless the same one was noted in the last 5 s", () => {
  const { profile, env, home } = newProduct();
  using state = new State(profile, env);
  const use = (document, command, now) => {
    const judged = new Judge(state).judge(readRunRequest({ command, cwd: home, agentId: "main" }), document);
    if (judged.verdict.kind !== "allow") throw new Error(JSON.stringify(judged.verdict.reasons));
    return withUsage(document, judged.command, judged.verdict.covers, now);
  };
  const noteOf = (document) => document.agents.main.allowlist[0];
  const listed = { ...EMPTY_DOCUMENT, agents: { main: { security: "allowlist", allowlist: [{ pattern: "id" }] } } };

  const noted = use(listed, ["id"], 60_000);
  expect(noteOf(noted)).toMatchObject({ lastUsedAt: 60_000, lastUsedCommand: "id" });
  expect(use(noted, ["id"], 64_999)).toBe(noted);
  expect(noteOf(use(noted, ["id"], 65_000)).lastUsedAt).toBe(65_000);
  expect(noteOf(use(noted, ["id"], 10_000)).lastUsedAt).toBe(10_000);
  expect(noteOf(use(noted, ["id", "-u"], 60_001))).toMatchObject({ lastUsedAt: 60_001, lastUsedCommand: "id -u" });
});
