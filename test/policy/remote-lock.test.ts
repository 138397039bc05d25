import { expect, test } from "bun:test";
import fc from "fast-check";
import { AnsweredHere } from "../../src/app/prompts/answered-here.ts";
import { Authorizer } from "../../src/exec/authorizer.ts";
import { Judge } from "../../src/exec/judge.ts";
import { resolveCommand } from "../../src/exec/resolve.ts";
import { commandMarker } from "../../src/policy/allowlist/entries.ts";
import { decide } from "../../src/policy/decide.ts";
import { parseReplacement } from "../../src/policy/document.ts";
import { effectivePolicy } from "../../src/policy/effective.ts";
import { looseningOf } from "../../src/policy/remote-lock.ts";
import { readRunRequest } from "../../src/policy/request.ts";
import { takeSnapshot } from "../../src/policy/snapshot.ts";
import { parseCommand } from "../../src/shell/command.ts";
import { State } from "../../src/state/state.ts";
import { pairedNode } from "../node/support.ts";
import { startAppNode } from "../support/app-node.ts";
import { ASK_ON_MISS, storedIn } from "../support/exec.ts";
import { newProduct, setPolicy } from "../support/product.ts";
import { rounds } from "../support/properties/rounds.ts";

function documentOf(file) {
  const parsed = parseReplacement(file);
  if (!parsed.ok) throw new Error(parsed.problem);
  return parsed.value;
}
const main = (section) => ({ agents: { main: section } });
const listing = (...allowlist) => main({ allowlist });

test.each([
  [{ defaults: { security: "deny" } }, {}, "security would go from deny to full for agents without a section"],
  [{ defaults: { ask: "always" } }, { defaults: { ask: "Always" } }, "ask would go from always to off"],
  [ASK_ON_MISS, { ...ASK_ON_MISS, agents: { "*": { security: "full" } } }, "security would go"],
  [ASK_ON_MISS, { ...ASK_ON_MISS, agents: { fresh: { ask: "off" } } }, "for agent fresh"],
  [ASK_ON_MISS, { ...ASK_ON_MISS, agents: { default: { ask: "off" } } }, "for agent main"],
  [main({ security: "deny" }), {}, "for agent main"],
  [{}, main({ askFallback: "allowlist" }), "askFallback would go"],
  [{}, main({ autoAllowSkills: true }), "autoAllowSkills would go"],
  [listing("id"), { agents: { "*": { allowlist: ["id"] } } }, "the entry id of agents.*"],
  [listing({ pattern: "id", argPattern: "^-u$" }), listing("id"), "new or changed"],
  [listing("sh"), listing({ pattern: "sh", argPattern: "." }), "new or changed"],
  [listing({ pattern: "id", source: "allow-always" }), listing("id"), "new or changed"],
  [{}, main({ mcpTools: [{ server: "s", tool: "t", source: "allow-always", addedAt: 1 }] }), "MCP tool"],
  [{ socket: { token: "a" } }, { socket: { token: "b" } }, "socket"],
  [{}, { socket: { path: "/tmp/other.sock" } }, "socket"],
])("%j to %j loosens", (before, after, phrase) => {
  expect(looseningOf(documentOf(before), documentOf(after))).toContain(phrase);
});

test("whatever is accepted allows no command that was not allowed before", () => {
  const where = { cwd: "/", home: "/", searchPath: "/usr/bin:/bin" };
  const commands = [["id"], ["id", "-u"], ["uname"], ["sh", "-xc", "id"], ["sh", "-c", "id > x"]].map((argv) =>
    resolveCommand(parseCommand(argv, "linux"), where),
  );
  const patterns = ["id", "sh", "*", "/**", commandMarker("=command", commands[4].text)];
  const maybe = (...values) => fc.constantFrom(undefined, ...values);
  const levels = {
    security: maybe("deny", "allowlist", "allowlist", "full"),
    ask: maybe("always", "on-miss", "off"),
    askFallback: maybe("deny", "allowlist", "full"),
    autoAllowSkills: maybe(false, true),
  };
  const entry = fc.record({
    pattern: fc.constantFrom(...patterns),
    argPattern: maybe("-"),
    source: maybe("allow-always"),
  });
  const section = fc.option(fc.record({ ...levels, allowlist: fc.array(entry, { maxLength: 2 }) }), {
    nil: {},
    freq: 2,
  });
  const file = fc.record({
    defaults: fc.record(levels),
    agents: fc.record({ "*": section, main: section, b: section }),
  });
  // Most of the second document is the first, or nearly none would be accepted.
  const mixed = (a, b, coins) =>
    typeof a === "object" && typeof b === "object"
      ? Object.assign(
          Array.isArray(a) ? [] : {},
          Object.fromEntries(Object.keys({ ...a, ...b }).map((key) => [key, mixed(a[key], b[key], coins)])),
        )
      : coins.next().value === 3
        ? b
        : a;
  const allowed = (document) =>
    [undefined, "main", "b", "stranger"].flatMap((agentId) => {
      const snapshot = takeSnapshot(document, agentId);
      const policy = effectivePolicy(document, {}, agentId);
      return [undefined, { kind: "ask-fallback" }, { kind: "auto-review", snapshot }].flatMap((approval) =>
        commands.map((command) => decide({ approval, skillBins: ["uname"] }, command, policy).kind === "allow"),
      );
    });

  let tightened = 0;
  for (const round of rounds(2000))
    fc.assert(
      fc.property(file, file, fc.infiniteStream(fc.nat(6)), (first, second, coins) => {
        const next = parseReplacement(mixed(first, second, coins));
        const current = documentOf(first);
        if (!next.ok || looseningOf(current, next.value)) return;
        const [before, after] = [allowed(current), allowed(next.value)];
        expect(after.filter((isAllowed, index) => isAllowed && !before[index])).toEqual([]);
        if (!Bun.deepEquals(before, after)) tightened++;
      }),
      round,
    );
  expect(tightened).toBeGreaterThan(50);
});

test.each([
  ["the app's node", () => startAppNode()],
  ["the node host", () => pairedNode()],
  ["the node host in local mode", () => pairedNode({ execHost: "local" })],
])("through %s the Gateway only tightens, and its allow-always counts once", async (_name, start) => {
  await using node = await start();
  const { product } = node;
  const lock = (value) => product.cli(["settings", "set", "policy.remoteLock", value]);
  const set = async (allowlist) => {
    const { file, hash } = await node.operator.request("exec.approvals.node.get", { nodeId: node.nodeId });
    const params = { nodeId: node.nodeId, file: { ...file, ...listing(...allowlist) }, baseHash: hash };
    return node.operator.request("exec.approvals.node.set", params);
  };
  const patterns = async () => (await storedIn(product)).document.agents.main.allowlist.map(({ pattern }) => pattern);
  const options = { cwd: product.home, agentId: "main", approval: "allow-always" };
  const runAlways = () => node.operator.runOnNode(node.nodeId, ["/usr/bin/uname"], options);
  await setPolicy(product, { ...ASK_ON_MISS, ...listing("id", "ls") });
  await lock("true");

  await expect(set([{ pattern: "id" }, { pattern: "rm" }])).rejects.toThrow(/policy\.remoteLock.*the entry rm/);
  expect(await patterns()).toEqual(["id", "ls"]);
  await set([{ pattern: "id" }]);
  expect(await runAlways()).toMatchObject({ exitCode: 0 });
  expect(await patterns()).toEqual(["id"]);

  await lock("false");
  await set([{ pattern: "rm" }]);
  await runAlways();
  expect(await patterns()).toEqual(expect.arrayContaining(["rm", "/usr/bin/uname"]));
});

test("an allow-always that is answered at this machine's prompt lasts under the lock", async () => {
  await using product = newProduct();
  await setPolicy(product, ASK_ON_MISS);
  using state = new State(product.profile, product.env);
  await state.settings.set("policy.remoteLock", true);
  const judge = new Judge(state);
  const request = readRunRequest({ command: ["uname"], cwd: product.home, agentId: "main" });
  // A stand-in for the person.
  await new Authorizer(judge, { ask: async () => "allow-always" }).authorize(request, new AbortController().signal);
  expect(judge.judge(request, (await storedIn(product)).document).verdict.kind).toBe("allow");
});

test.each([
  ["allow-once", false],
  ["allow-always", true],
])("an answer of %s here vouches for the Gateway's allow-always: %p", (decision, vouches) => {
  const plan = { argv: ["id"], commandText: "id", policySnapshot: takeSnapshot(documentOf({}), "main") };
  const answered = new AnsweredHere();
  answered.remember("run", { decision, plan, shown: { variables: [] } });
  const fields = { command: plan.argv, runId: "run", systemRunPlan: plan, approvalDecision: "allow-always" };
  expect(answered.redeem(readRunRequest(fields))).toBe(vouches);
});
