import { expect, test } from "bun:test";
import { chmodSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { resolveSecret } from "../../src/state/config/gateway-secret.ts";
import { resolveProfile } from "../../src/state/profile.ts";
import { newPrimary, recordingGateway, script } from "../app/primary/support.ts";
import { runOpenClaw } from "../support/harness/upstream/process.ts";
import { scratchDir } from "../support/scratch.ts";

const profile = resolveProfile(undefined, { HOME: scratchDir() });
const answer = (reply) => `echo '${JSON.stringify({ protocolVersion: 1, ...reply })}'`;

/** The secret, or why there is none. */
function fetched(source, id, provider = undefined, env = {}, from = profile) {
  const sources = { profile: from, env, providers: provider && { vault: provider } };
  const secret = resolveSecret("gateway.remote.token", { source, provider: "vault", id }, sources);
  return secret.reveal().catch(({ code, message }) => `${code}: ${message}`);
}
const fromProgram = (body, options = {}, env = {}) =>
  fetched("exec", "a/b", { command: script(body), ...options }, env);

test("a program gets upstream's request, its arguments and only the variables that it is given", async () => {
  const seen = join(scratchDir(), "seen");
  const body = `{ cat; echo " $1 $PASSED $SET $OTHER"; } >${seen}; ${answer({ values: { "a/b": "s3cret\u0020" } })}`;
  const options = { args: ["one two"], passEnv: ["PASSED"], env: { SET: "set" } };
  expect(await fromProgram(body, options, { PASSED: "passed", OTHER: "other" })).toBe("s3cret");
  expect(readFileSync(seen, "utf8")).toBe(
    '{"protocolVersion":1,"provider":"vault","ids":["a/b"]} one two passed set \n',
  );
  for (const [printed, secret] of [
    ["bare\\r\\n", "bare"],
    ['"quoted"', "quoted"],
    ["1234", "1234"],
  ])
    expect(await fromProgram(`printf '${printed}'`, { jsonOnly: false })).toBe(secret);
});

test.each([
  ["echo s3cret", {}, "set its jsonOnly to false"],
  ["echo s3cret; echo s3cret >&2; exit 3", {}, "ended with status 3"],
  [answer({ values: {}, errors: { "a/b": { code: "s3cret", message: "s3cret" } } }), {}, "gives no secret for a/b"],
  ["exec sleep 600", { timeoutMs: 50 }, "timeoutMs of 50"],
  ["exec yes s3cret", { maxOutputBytes: 1000 }, "more than 1000 bytes"],
  ["true", { jsonOnly: false }, "is empty"],
  ["echo s3cret; echo s3cret", { jsonOnly: false }, "a second line"],
  ["true", { trustedDirs: ["/usr/bin"] }, "outside its trustedDirs"],
  ["true", { args: "x" }, "not valid (args"],
  ["true", { pluginIntegration: {} }, "a plugin's"],
])("the failure of %s with %j has its cause, and none of its output", async (body, options, cause) => {
  const failure = await fromProgram(body, options);
  expect(failure).toContain(cause);
  expect(failure).not.toContain("s3cret");
});

test("a program that others could have replaced is not run", async () => {
  const command = script(answer({ values: { x: "ran" } }));
  symlinkSync(command, `${command}-link`);
  expect(await fetched("exec", "x", { command: `${command}-link` })).toContain("is a link");
  chmodSync(command, 0o775);
  expect(await fetched("exec", "x", { command })).toContain("changed by other users");
  expect(await fetched("exec", "x")).toContain("secrets.providers.vault, which is missing");
});

test("the app runs the program once for a connection, and not for a status", async () => {
  using gateway = recordingGateway();
  const runs = join(scratchDir(), "runs");
  const vault = { source: "exec", command: script(`echo >>${runs}; echo s3cret`), jsonOnly: false };
  const remote = { transport: "direct", url: gateway.url, token: { source: "exec", provider: "vault", id: "x" } };
  await using app = newPrimary({ config: { gateway: { mode: "remote", remote }, secrets: { providers: { vault } } } });
  await app.until("connected");
  app.primary.setApprover(true);
  await app.until("connected");
  expect(gateway.connects.map(({ auth }) => auth)).toEqual([{ token: "s3cret" }, { token: "s3cret" }]);
  expect(readFileSync(runs, "utf8")).toBe("\n");
});

test("what the real openclaw puts in its secret store is found", async () => {
  const stateDir = scratchDir();
  const shared = resolveProfile(undefined, { HOME: scratchDir(), OPENCLAW_STATE_DIR: stateDir });
  const stored = (id) => fetched("store", id, undefined, {}, shared);
  expect(await stored("MY_TOKEN")).toContain("not in the secret store");
  const set = await runOpenClaw(stateDir, ["secrets", "store", "set", "MY_TOKEN", "--value-file", "-"], {
    stdin: "s3cret\n",
  });
  expect(set).toMatchObject({ exitCode: 0 });
  expect(await stored("MY_TOKEN")).toBe("s3cret");
  expect(await stored("OTHER")).toContain("not in the secret store");
});
