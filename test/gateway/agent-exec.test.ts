import { expect, test } from "bun:test";
import { agentExecOf, commandFor } from "../../src/gateway/agent-exec.ts";

const ID = "ab12".repeat(16);
const here = { host: "node", node: ID };
const assess = (config) => agentExecOf({ valid: true, config }, "main", ID);
const own = (tools, id = "main") => ({ agents: { entries: { [id]: { tools } } } });
const SET = "openclaw config set ";

test.each([
  [{}, [`tools.exec.node ${ID}`, "tools.exec.host node"]],
  [{ tools: { exec: here } }, []],
  [{ tools: { exec: { host: "node", node: ID.slice(0, 8) } } }, []],
  [{ tools: { exec: { host: "node", node: "another machine" } } }, [`tools.exec.node ${ID}`]],
  [{ tools: { exec: here }, ...own({ exec: { host: "sandbox" } }) }, ["agents.entries.main.tools.exec.host node"]],
  [{ tools: { exec: { host: "gateway" } }, ...own({ exec: here }) }, []],
])("%j needs %j", (config, expected) => {
  expect(assess(config).changes.map(commandFor)).toEqual(expected.map((words) => SET + words));
});

test.each([
  [{ profile: "messaging" }, ["tools.profile coding"]],
  [{ profile: "minimal", alsoAllow: ["group:runtime"] }, []],
  [{ allow: ["read", "it's"] }, [`tools.allow '["read","it\\u0027s","exec"]'`]],
  [{ allow: ["*"], deny: ["EX*", "browser"] }, [`tools.deny '["browser"]'`]],
  [{ exec: { mode: "deny" } }, ["tools.exec.mode full"]],
  [{ exec: { security: "deny" } }, ["tools.exec.security full"]],
  [{ exec: { mode: "ask" } }, []],
])("the tools %j are opened by %j", (tools, expected) => {
  expect(assess({ tools }).obstacles.map(({ command }) => command)).toEqual(expected.map((words) => SET + words));
});

test("another agent's own host and a stricter mode are only noted", () => {
  expect(
    assess({ tools: { exec: { ...here, mode: "ask" } }, ...own({ exec: { host: "gateway" } }, "work") }),
  ).toMatchObject({
    changes: [],
    notes: [expect.stringContaining("tools.exec.mode is ask"), expect.stringContaining("Agent work")],
  });
});
