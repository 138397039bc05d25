// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the config's own variables look like that.
import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { writePrivateFile } from "../../../src/state/files/text.ts";
import { freePort } from "../../support/harness/upstream/environment.ts";
import { runOpenClaw } from "../../support/harness/upstream/process.ts";
import { newProduct } from "../../support/product.ts";

// The command only writes a file: none of these hosts is dialled.
const configure = (product, args, launch) => product.cli(["configure-remote", ...args], launch);
const textOf = (product) => readFileSync(product.profile.configPath, "utf8");
const remoteOf = (product) => Bun.JSON5.parse(textOf(product)).gateway.remote;
const seed = (product, remote) => writePrivateFile(product.profile.configPath, JSON.stringify({ gateway: { remote } }));
const validate = (product) => runOpenClaw(product.profile.stateDir, ["config", "validate"], { proxyPort: freePort() });

test("an SSH target goes into a commented file, which the real OpenClaw accepts", async () => {
  await using product = newProduct();
  const rest =
    "\ufeff// mine\r\n{\r\n\ttools: { $include: 'tools.json5' },\r\n\tgateway: {\r\n\t\tport: 19000, // kept\r\n";
  writePrivateFile(product.profile.configPath, `${rest}\t},\r\n}\r\n`);
  writePrivateFile(`${product.profile.stateDir}/tools.json5`, "{ exec: { security: 'deny' } }");
  const args = ["--ssh-target", " me@box:2222 ", "--local-port", "19001", "--identity", "~/key", "--token-stdin"];
  const run = await configure(product, [...args, "--ssh-host-key-policy", "OpenSSH", "--json"], {
    stdin: "s3cret\r\n",
  });
  const shared = { transport: "ssh", sshTarget: "me@box:2222", remotePort: 18789, sshHostKeyPolicy: "openssh" };
  const url = "ws://127.0.0.1:19001";
  expect(JSON.parse(run.stdout)).toEqual({
    ...shared,
    status: "ok",
    configPath: product.profile.configPath,
    mode: "remote",
    localUrl: url,
    remoteUrl: url,
    onboardingSkipped: true,
  });
  expect(remoteOf(product)).toEqual({ ...shared, url, sshIdentity: "~/key", token: "s3cret" });
  expect(textOf(product)).toStartWith(rest);
  expect(await validate(product)).toMatchObject({ exitCode: 0 });
});

test("a direct address wins, in a new file that the real OpenClaw accepts", async () => {
  await using product = newProduct();
  const args = ["--ssh-target", "box", "--direct-url", "wss://gw.example", "--password", "s3cret", "--bogus"];
  const { exitCode, stdout, stderr } = await configure(product, args);
  expect(exitCode).toBe(0);
  expect(stdout).toEndWith("Transport: direct\nRemote URL: wss://gw.example\nRemote port: 443\nOnboarding: skipped\n");
  expect(stderr).toMatch(/--bogus[\s\S]*--password is deprecated/);
  expect(stdout + stderr).not.toContain("s3cret");
  expect(remoteOf(product)).toEqual({ transport: "direct", url: "wss://gw.example", password: "s3cret" });
  expect(await validate(product)).toMatchObject({ exitCode: 0 });
});

const SECRETS = { token: "${TOKEN}", password: "p", edgeAuth: { "X-Key": "k" } };
const TUNNEL = { transport: "ssh", url: "ws://127.0.0.1:18789", remotePort: 18789, sshTarget: "box" };
const OLD_TUNNEL = { ...TUNNEL, ...SECRETS, sshIdentity: "key", sshHostKeyPolicy: "openssh" };
const OLD_DIRECT = { transport: "direct", url: "wss://a.example", ...SECRETS, tlsFingerprint: "ab".repeat(32) };

test.each([
  ["stay with the same target", OLD_TUNNEL, ["--ssh-target", "box"], OLD_TUNNEL],
  [
    "stay with the same host",
    OLD_DIRECT,
    ["--direct-url", "wss://A.example/x"],
    { ...OLD_DIRECT, url: "wss://a.example/x" },
  ],
  ["go when blank", OLD_TUNNEL, ["--ssh-target", "box", "--token", ""], { ...OLD_TUNNEL, token: undefined }],
  ["go with the target", OLD_TUNNEL, ["--ssh-target", "b"], { ...TUNNEL, sshTarget: "b", sshHostKeyPolicy: "strict" }],
  [
    "go with the host",
    OLD_DIRECT,
    ["--direct-url", "ws://b.local"],
    { transport: "direct", url: "ws://b.local:18789" },
  ],
  ["go with the tunnel", OLD_TUNNEL, ["--direct-url", TUNNEL.url], { transport: "direct", url: TUNNEL.url }],
  [
    "wait for a first host",
    { token: "t" },
    ["--direct-url", "wss://b"],
    { transport: "direct", url: "wss://b", token: "t" },
  ],
])("credentials %s", async (_name, old, args, expected) => {
  await using product = newProduct();
  seed(product, old);
  const { stderr } = await configure(product, args);
  expect(remoteOf(product)).toEqual(expected);
  expect(stderr.includes("previous host: token, password, edgeAuth")).toBe(!expected.token && !expected.password);
});

test.each([
  [[], "--ssh-target or --direct-url"],
  [["--ssh-target=-v"], "starts with a dash"],
  [["--ssh-target", "box", "--local-port", "0"], "--local-port"],
  [["--ssh-target", "box", "--ssh-host-key-policy", "lax"], '"strict" or "openssh"'],
  [["--direct-url", "ws://gw.example"], "unencrypted"],
  [["--ssh-target", "box", "--token", "a\x1b[0m"], "control character"],
  [["--ssh-target", "box", "--token", "$NAME"], "variable"],
  [["--ssh-target", "box", "--token", "a", "--token-stdin"], "cannot go together"],
])("%j is refused and writes nothing", async (args, problem) => {
  await using product = newProduct();
  const { exitCode, stdout } = await configure(product, [...args, "--json"], { stdin: "b" });
  expect([exitCode, JSON.parse(stdout)]).toEqual([1, { status: "error", error: expect.stringContaining(problem) }]);
  expect(existsSync(product.profile.configPath)).toBe(false);
});

test("an unparsable file is reported and left as it is", async () => {
  await using product = newProduct();
  writePrivateFile(product.profile.configPath, "{\n  a: 1 b }");
  const { exitCode, stderr } = await configure(product, ["--ssh-target", "box"]);
  expect([exitCode, stderr]).toEqual([1, expect.stringMatching(/^configure-remote: .* line 2, column 8/)]);
  expect(textOf(product)).toBe("{\n  a: 1 b }");
});
