// A stand-in for the app records what the CLI sends, and gives replies that the real one never would.
import { expect, test } from "bun:test";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { controlSocketPath, SWIFT_EPOCH_MS } from "../../../src/api/control-wire.ts";
import { ensureControlToken } from "../../../src/ipc/control-token.ts";
import { aborted, startListener } from "../../ipc/sockets.ts";
import { binaryPath } from "../../support/harness/product.ts";
import { newProduct } from "../../support/product.ts";

const PRIMARY = {
  mode: "remote",
  transport: "direct",
  url: "wss://gateway.example.com",
  tunnel: { running: false },
  connection: { state: "degraded", error: "The token was refused." },
};
const GATEWAY = {
  kind: "remote",
  id: "manual-1",
  name: "Studio\x1b[2J",
  url: "wss://studio.example.com:443/",
  auth: "browser",
  identity: { provider: "cloudflareAccess", subject: "someone", expiresAt: "2027-01-01T00:00:00Z" },
  connection: { state: "connected" },
};
const STATUS = { primary: PRIMARY, gateways: [GATEWAY], app: { version: "1.2.3", build: "abc", profile: "default" } };
const RESULTS = {
  status: STATUS,
  "primary.set": PRIMARY,
  "gateway.add": GATEWAY,
  "gateway.list": [GATEWAY],
  "gateway.remove": { id: "manual-1", removed: true },
};
const GATEWAY_ROWS =
  "Studio\\u{1b}[2J\tconnected\twss://studio.example.com:443/\n  someone · expires 2027-01-01T00:00:00Z\n";

function standIn(reply = async (request, _signal) => JSON.stringify({ ok: true, result: RESULTS[request.operation] })) {
  const product = newProduct();
  const path = controlSocketPath(product.profile.profileDir);
  const requests = [];
  const listener = startListener({
    path,
    onLease: () => ensureControlToken(path),
    serve(line, { signal }) {
      requests.push(JSON.parse(JSON.parse(line).requestJson));
      return reply(requests.at(-1), signal);
    },
  });
  const file = (content) => {
    const secret = join(product.home, crypto.randomUUID());
    writeFileSync(secret, content);
    return secret;
  };
  async function inTerminal(args, { env = {}, typed = "" } = {}) {
    let screen = "";
    const closed = Promise.withResolvers<void>();
    const terminal = { data: (_, bytes) => (screen += Buffer.from(bytes)), exit: () => closed.resolve() };
    const child = Bun.spawn([binaryPath("openclaw-mac"), ...args], { env: { ...product.env, ...env }, terminal });
    child.terminal.write(typed);
    const [exitCode] = await Promise.all([child.exited, closed.promise]);
    child.terminal.close();
    return { exitCode, screen };
  }
  const cli = (args, launch?) => product.cli([...args, "--no-launch"], launch);
  return { product, requests, file, cli, inTerminal, [Symbol.asyncDispose]: listener.stop };
}

test("piped output is upstream's rows, separated by tabs", async () => {
  await using app = standIn();
  expect((await app.cli([])).stdout).toBe(
    `OpenClaw 1.2.3 (abc) · profile default\nNAME\tCONNECTION\tURL\nPrimary (remote)\tdegraded\t${PRIMARY.url}\n${GATEWAY_ROWS}`,
  );
  expect((await app.cli(["primary", "show"])).stdout).toBe(
    `MODE\tTRANSPORT\tCONNECTION\tURL\nremote\tdirect\tdegraded\t${PRIMARY.url}\n`,
  );
  expect((await app.cli(["gateway", "list"])).stdout).toBe(`NAME\tCONNECTION\tURL\n${GATEWAY_ROWS}`);
});

test("--json is the bare result on one line, with sorted keys", async () => {
  await using app = standIn();
  expect((await app.cli(["--json", "--timeout", "60000", "primary", "show"])).stdout).toBe(
    `{"connection":{"error":"The token was refused.","state":"degraded"},"mode":"remote","transport":"direct","tunnel":{"running":false},"url":"${PRIMARY.url}"}\n`,
  );
  expect(app.requests[0].deadline * 1000 + SWIFT_EPOCH_MS).toBeWithin(Date.now(), Date.now() + 60_001);
});

test("--json escapes what could steer a terminal, and still parses to the same text", async () => {
  const name = "a\u009b2J\u202eb";
  await using app = standIn(async () => JSON.stringify({ ok: true, result: [{ ...GATEWAY, name }] }));
  const { stdout } = await app.cli(["gateway", "list", "--json"]);
  expect(stdout).toContain("a\\u009b2J\\u202eb");
  expect(JSON.parse(stdout)[0].name).toBe(name);
});

test("a terminal gets aligned columns, the error, and colour unless NO_COLOR is set", async () => {
  await using app = standIn();
  const plain = (await app.inTerminal(["status"], { env: { NO_COLOR: "1" } })).screen;
  expect(plain).toContain(
    `NAME              CONNECTION  URL\r\nPrimary (remote)  degraded    ${PRIMARY.url}\r\n  The token was refused.\r\n`,
  );
  expect(plain).not.toContain("\x1b");
  const coloured = (await app.inTerminal(["status"])).screen;
  expect(coloured).toContain("\x1b[31mdegraded\x1b[0m");
  expect(Bun.stripANSI(coloured)).toBe(plain);
});

test("secrets come from a file as people save it, or from stdin", async () => {
  await using app = standIn();
  const set = ["primary", "set", "--direct-url", "wss://a.example"];
  for (const saved of ["s3 cret", "s3 cret\n", "\ufeffs3 cret\r\n", " s3 cret \n\n"]) {
    await app.cli([...set, "--token-file", app.file(saved), "--password-stdin"], { stdin: "pass\n" });
    expect(app.requests.pop()).toMatchObject({ transport: "direct", token: "s3 cret", password: "pass" });
  }
  for (const [saved, cause] of [
    ["\n", "empty"],
    ["one\ntwo", "more than one line"],
    ["\x1b[31mred", "control character"],
    [Buffer.from("\ufeffwide", "utf16le"), "not UTF-8"],
    ["x".repeat(65_537), "longer than"],
    ["x".repeat(65_500), "would exceed"],
  ])
    expect(await app.cli([...set, "--token-file", app.file(saved)])).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining(cause),
    });
  expect(app.requests).toEqual([]);
});

test("gateway add asks for the browser only without a secret, and a relative key path is resolved", async () => {
  await using app = standIn();
  const add = ["gateway", "add", "Studio", "--url", "studio.example.com"];
  expect((await app.cli([...add, "--json"])).stderr).toContain("browser");
  expect((await app.cli([...add, "--token-stdin"], { stdin: "t" })).stderr).toBe("");
  await app.cli(["primary", "set", "--ssh-target", "me@host", "--identity", "key", "--local-port", "2000"]);
  expect(app.requests).toMatchObject([
    { browser: true },
    { browser: false, token: "t" },
    { transport: "ssh", sshTarget: "me@host", localPort: 2000, identityPath: join(app.product.home, "key") },
  ]);
});

test.each([
  "status --token s3cret",
  "status surplus",
  "status --timeout 0",
  "status --launch",
  "primary",
  "primary set",
  "primary set --local --direct-url ws://a",
  "primary set --local --token-stdin",
  "primary set --direct-url ws://a --token s3cret",
  "primary set --direct-url ws://a --password=s3cret",
  "primary set --direct-url ws://a --token-file s3cret",
  "primary set --direct-url ws://a --token-stdin --password-stdin",
  "primary set --direct-url ws://a --remote-port 22",
  "primary set --ssh-target a --tls-fingerprint ab",
  "primary set --ssh-target a --local-port 65536",
  "primary set --ssh-target a --ssh-host-key-policy Strict",
  "gateway add Studio",
  "gateway list --yes",
  "gateway remove Studio",
])("%s is wrong usage, sends nothing and repeats no secret", async (line) => {
  await using app = standIn();
  const { exitCode, stdout, stderr } = await app.cli([...line.split(" "), "--json"]);
  expect([exitCode, stdout, JSON.parse(stderr).error.code, app.requests]).toEqual([1, "", "usage", []]);
  expect(stderr).not.toContain("s3cret");
});

test("on a terminal, removal asks first", async () => {
  await using app = standIn();
  const remove = (typed) => app.inTerminal(["gateway", "remove", "Studio"], { typed });
  expect([(await remove("\r")).exitCode, app.requests.length]).toEqual([3, 0]);
  expect([(await remove("YES\r")).exitCode, app.requests.length]).toEqual([0, 1]);
});

test.each([
  ['{"ok":false,"error":{"code":"not_found","message":"m"}}', "not_found", 3],
  ['{"ok":false,"error":{"code":1}}', "invalid_response", 3],
  ['{"ok":true}', "invalid_response", 3],
  ['{"ok":true,"result":{}}', "invalid_response", 3],
  ["not JSON", "operation_failed", 3],
  [undefined, "unreachable", 2],
])("the reply %s gives %s, and the request is not repeated", async (reply, code, status) => {
  await using app = standIn(async () => reply);
  const { exitCode, stderr } = await app.product.cli(["primary", "clear", "--json"]);
  expect([exitCode, JSON.parse(stderr).error.code, app.requests.length]).toEqual([status, code, 1]);
});

test("an app that stays silent is a timeout", async () => {
  await using app = standIn((_, signal) => aborted(signal));
  const { exitCode, stderr } = await app.cli(["--json", "--timeout", "100"]);
  expect([exitCode, JSON.parse(stderr).error.code]).toEqual([3, "operation_timeout"]);
});

test("--no-launch leaves a stopped app stopped, and creates nothing", async () => {
  const product = newProduct();
  expect(await product.cli(["status", "--no-launch"])).toMatchObject({ exitCode: 2, stdout: "" });
  expect(existsSync(product.profile.profileDir)).toBe(false);
});
