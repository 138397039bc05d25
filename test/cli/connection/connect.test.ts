import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { writePrivateFile } from "../../../src/state/files/text.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { freePort } from "../../support/harness/upstream/environment.ts";
import { newProduct } from "../../support/product.ts";

const setGateway = (product, gateway) => writePrivateFile(product.profile.configPath, Bun.JSON5.stringify({ gateway }));

async function connect(product, ...args) {
  const { exitCode, stdout } = await product.cli(["connect", "--json", "--timeout", "90000", ...args]);
  return { exitCode, ...JSON.parse(stdout) };
}

test("it reports the local Gateway's health, prints no secret, and leaves the keychain alone", async () => {
  const { gateway, operator } = await sharedGateway();
  await using product = newProduct();
  setGateway(product, { port: gateway.port, auth: { token: gateway.token } });
  // There is no keychain in this home, so using it would fail.
  await product.cli(["settings", "set", "secrets.store", "keychain"]);
  const { version } = operator.connection.hello.server;
  const result = await connect(product, "--probe");
  expect(result).toMatchObject({ exitCode: 0, status: "ok", url: gateway.url, mode: "local", role: "operator" });
  expect(result).toMatchObject({ clientMode: "ui", health: { ok: true }, snapshot: { server: { version } } });
  expect(result.snapshot.auth.scopes).toContain("operator.admin");

  const dir = join(product.profile.hostDir, "secrets");
  const stored = readdirSync(dir).map((name) => readFileSync(join(dir, name), "utf8"));
  expect(stored).toHaveLength(2);
  for (const secret of [gateway.token, ...stored]) expect(JSON.stringify(result)).not.toContain(secret);

  const { stdout } = await product.cli([
    "connect",
    "--client-id",
    "cli",
    "--client-mode",
    "cli",
    "--scopes",
    "operator.read",
  ]);
  expect(stdout).toEndWith(
    `Client: cli (cli)\nRole: operator\nScopes: operator.read\nProtocol: 4\nServer: ${version}\nHealth: ok\n`,
  );
});

test("stored credentials go only to the Gateway that the config names", async () => {
  const { gateway } = await sharedGateway();
  await using product = newProduct();
  const missing = { exitCode: 1, status: "error", error: expect.stringContaining("needs a token") };
  const remote = { url: gateway.url, transport: "ssh", sshTarget: "one" };
  setGateway(product, { mode: "remote", remote: { ...remote, token: gateway.token } });
  expect(await connect(product, "--url", `${gateway.url}/`)).toMatchObject({ status: "ok", mode: "remote" });
  expect(await connect(product, "--token", "wrong")).toMatchObject({
    error: expect.stringContaining("refused the token"),
  });

  setGateway(product, { mode: "remote", remote });
  expect(await connect(product)).toMatchObject({ snapshot: { auth: { method: "device-token" } } });
  setGateway(product, { mode: "remote", remote: { ...remote, sshTarget: "two" } });
  expect(await connect(product)).toMatchObject(missing);

  setGateway(product, {
    mode: "remote",
    remote: { ...remote, url: `ws://127.0.0.1:${freePort()}`, token: gateway.token },
  });
  expect(await connect(product, "--url", gateway.url)).toMatchObject(missing);
  expect(await connect(product, "--url", gateway.url, "--token", gateway.token)).toMatchObject({ status: "ok" });
});

test("a failure goes to stdout with its cause", async () => {
  await using product = newProduct();
  const failure = (url, cause) => ({ exitCode: 1, status: "error", url, error: expect.stringContaining(cause) });
  expect(await connect(product, "--mode", "remote")).toMatchObject(failure("unknown", "gateway.remote.url"));
  const closed = `ws://127.0.0.1:${freePort()}`;
  expect(await connect(product, "--url", `${closed}?key=s3cret`)).toMatchObject(failure(closed, "Cannot reach"));
  using silent = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
  const url = `ws://127.0.0.1:${silent.port}`;
  expect(await connect(product, "--url", url, "--timeout", "1")).toMatchObject(failure(url, "within 250 ms"));
});
