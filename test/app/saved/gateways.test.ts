import { beforeAll, expect, test } from "bun:test";
import { existsSync, readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { Cloudflared } from "../../../src/gateway/access/cloudflared.ts";
import { signIn as signInAt } from "../../../src/gateway/access/sign-in.ts";
import { nowSeconds, StandInAccess, StandInCloudflared, sharedProxiedGateway } from "../../support/access.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { isRunning } from "../../support/processes.ts";
import { newProduct } from "../../support/product.ts";
import { describeWith } from "../../support/programs.ts";
import { scratchDir } from "../../support/scratch.ts";
import { waitFor } from "../../support/wait.ts";
import { filesHolding, gateway, PATIENT, savedSecrets } from "./support.ts";

const CONNECTED = { state: "connected", gatewayVersion: "2026.9.6" };
let proxied: Awaited<ReturnType<typeof sharedProxiedGateway>>;
beforeAll(async () => {
  [proxied] = await Promise.all([sharedProxiedGateway(), sharedGateway()]);
}, 240_000);

test("token and password entries are added, listed, matched, reconnected and removed", async () => {
  const { url, token } = (await sharedGateway()).gateway;
  await using product = newProduct();
  const app = await product.startApp();
  const add = (name, address, kind, secret) =>
    gateway(product, ["add", name, "--url", address, `--${kind}-stdin`], secret);

  const wrong = await add("Typo", url, "token", "not-the-token");
  expect(wrong.connection).toEqual({ state: "disconnected", error: expect.stringContaining("refused the token") });
  expect(await gateway(product, ["reconnect", "typo"])).toMatchObject({ exitCode: 3, code: "operation_failed" });
  const studio = await add("Studio", url.replace("ws", "http"), "token", token);
  expect(studio).toMatchObject({ id: wrong.id, url: `${url}/`, auth: "token", connection: CONNECTED });
  const attic = await add("attic", proxied.url, "password", proxied.password);
  expect(attic).toMatchObject({ auth: "password", connection: CONNECTED });
  const listed = [attic, studio].map((entry) => ({ ...entry, connection: { state: "connected" } }));
  expect(await gateway(product, ["list"])).toEqual(listed);
  expect(filesHolding(product.home, "not-the-token")).toEqual([]);
  expect(filesHolding(product.home, token)).toEqual([expect.stringContaining("host/secrets/")]);

  await add("STUDIO", proxied.url, "password", proxied.password);
  expect(await gateway(product, ["remove", "studio", "--yes"])).toMatchObject({
    code: "ambiguous_name",
    message: expect.stringContaining(`STUDIO (${attic.id}), Studio (${studio.id})`),
  });
  expect(await gateway(product, ["remove", attic.id, "--yes"])).toEqual({ id: attic.id, removed: true });
  expect((await gateway(product, ["reconnect", attic.id])).code).toBe("not_found");
  expect((await add("Open", `${url}/?query`, "token", token)).code).toBe("gateway_failed");

  await app.stop();
  for (const secret of [token, proxied.password]) expect(app.output()).not.toContain(secret);
  await product.startApp();
  expect(await gateway(product, ["list"])).toEqual([{ ...studio, connection: { state: "disconnected" } }]);
  expect(await gateway(product, ["reconnect", "sTuDiO"])).toEqual(studio);
  await gateway(product, ["remove", "studio", "--yes"]);
  expect(savedSecrets(product.home)).toEqual([]);
});

test("an entry and a primary with the same address leave each other alone", async () => {
  const { url, token } = (await sharedGateway()).gateway;
  await using product = newProduct();
  const app = await product.startApp();
  const primary = async () => JSON.parse((await product.cli(["status", "--json", "--no-launch"])).stdout).primary;
  await gateway(product, ["add", "Twin", "--url", url, "--token-stdin"], token);
  await product.cli(["primary", "set", "--direct-url", url, "--token-stdin", "--no-launch"], { stdin: token });
  expect((await primary()).connection).toEqual(CONNECTED);
  expect((await gateway(product, ["reconnect", "twin"])).connection).toEqual(CONNECTED);
  const secrets = () => readdirSync(join(product.profile.hostDir, "secrets")).sort();
  const ofPrimary = secrets().filter((file) => !file.startsWith("saved."));
  expect(ofPrimary).toContainEqual(expect.stringMatching(/^device-token/));
  await gateway(product, ["remove", "twin", "--yes"]);
  expect(secrets()).toEqual(ofPrimary);
  expect((await primary()).connection).toEqual(CONNECTED);
  await app.stop();
  await product.startApp();
  await waitFor("the primary", async () => (await primary()).connection.state === "connected");
});

describeWith(["openssl", "ps"], "browser sign-in, through stand-ins for Cloudflare", () => {
  const signIn = (product, access, ...flags) => gateway(product, ["add", "Work", "--url", access.url, ...flags]);

  test("reaches the real Gateway, is repeated by reconnect, and goes with the entry", async () => {
    using access = new StandInAccess(proxied.url);
    await using product = newProduct({ ...access.env, PRIVATE_VARIABLE: "1" });
    const app = await product.startApp();
    const first = access.issue({ exp: 4_102_444_800 });
    expect(await signIn(product, access, "--browser")).toMatchObject({
      auth: "browser",
      identity: { provider: "cloudflareAccess", subject: access.subject, expiresAt: "2100-01-01T00:00:00Z" },
      connection: CONNECTED,
    });
    const steps = access.requests.map(({ method, path }) => `${method} ${path}`);
    expect(steps).toEqual(["HEAD /", "GET /cdn-cgi/access/get-identity", "GET /"]);
    expect(access.requests[0].headers.get("User-Agent")).toBe("cloudflared/2026.1.2");
    const { args, env } = access.cloudflared.login();
    expect(args).toEqual(["access", "login", `--app=${access.url}/`, "--no-verbose", "--auto-close"]);
    expect(env).not.toContain("PRIVATE_VARIABLE");
    expect(filesHolding(product.home, first)).toEqual([expect.stringContaining("host/secrets/")]);

    const second = access.issue();
    expect((await gateway(product, ["reconnect", "work"])).connection).toEqual(CONNECTED);
    expect(access.requests.at(-1).headers.get("CF-Access-Token")).toBe(second);
    await gateway(product, ["remove", "work", "--yes"]);
    expect(app.output()).toContain(`Sign in at ${access.url}/cdn-cgi/access/cli?`);
    for (const token of [first, second]) {
      expect(filesHolding(product.home, token)).toEqual([]);
      expect(app.output()).not.toContain(token);
    }
  });

  test("a failed sign-in leaves the entry as it was, and an expired one says so", async () => {
    using access = new StandInAccess(proxied.url);
    await using product = newProduct(access.env);
    await product.startApp();
    await signIn(product, access);
    const before = await gateway(product, ["list"]);
    for (const [fault, code, cause] of [
      [() => access.issue({ aud: "other" }), "sign_in_failed", "another application"],
      [() => access.issue({ sub: "other" }), "sign_in_failed", "another user"],
      [() => access.tokens.delete(access.issue()), "sign_in_failed", "status 302"],
      [() => access.cloudflared.answer(""), "operation_failed", "cloudflared ended with status 1"],
    ]) {
      fault();
      expect(await signIn(product, access)).toMatchObject({ code, message: expect.stringContaining(cause) });
    }
    expect(await gateway(product, ["list"])).toEqual(before);

    // On a busy machine so short a session can end before it is saved.
    await waitFor("a short session", async () => {
      access.issue({ exp: nowSeconds() + 2 });
      return (await signIn(product, access)).id;
    });
    await waitFor("its end", async () => /has expired/.test((await gateway(product, ["list"]))[0].connection.error));
  });

  test("cloudflared is needed only behind Access, is named when missing, and is found through exec.path", async () => {
    using access = new StandInAccess(proxied.url);
    await using product = newProduct({ ...access.env, PATH: scratchDir() });
    await product.startApp();
    expect((await signIn(product, access)).message).toMatch(/cloudflared is not installed.*exec\.path/);
    const { metadata } = access;
    access.metadata = "junk";
    expect((await signIn(product, access)).message).toContain("not a JWT");
    expect(await gateway(product, ["list"])).toEqual([]);
    access.metadata = null;
    expect(await signIn(product, access)).toMatchObject({ auth: "token", connection: { state: "disconnected" } });
    access.metadata = metadata;
    renameSync(join(access.cloudflared.dir, "cloudflared"), join(product.home, "cloudflared"));
    await product.cli(["settings", "set", "exec.path", "~/"]);
    expect((await signIn(product, access)).connection).toEqual(CONNECTED);
  });

  test("a self-signed certificate needs its pin, which goes with the entry", async () => {
    using access = new StandInAccess(proxied.url);
    await using product = newProduct({ PATH: access.env.PATH });
    await product.startApp();
    expect((await signIn(product, access)).message).toContain("pin its fingerprint");
    expect((await signIn(product, access, "--tls-fingerprint", "0".repeat(64))).message).toContain("not the pinned");
    expect(access.requests).toEqual([]);
    expect((await signIn(product, access, "--tls-fingerprint", access.fingerprint)).connection).toEqual(CONNECTED);
    expect((await signIn(product, access)).connection).toEqual(CONNECTED);
    await gateway(product, ["remove", "work", "--yes"]);
    expect((await signIn(product, access)).message).toContain("pin its fingerprint");
  });

  test.each(["caller", "app"])("cloudflared ends when the %s is killed", async (victim) => {
    using access = new StandInAccess(proxied.url);
    await using product = newProduct(access.env);
    const app = await product.startApp();
    access.cloudflared.answer(undefined);
    const caller = product.start("openclaw-mac", ["gateway", "add", "Work", "--url", access.url, "--no-launch"]);
    const { pid, home } = await waitFor("the login", () => access.cloudflared.login());
    expect((await gateway(product, ["remove", "x", "--yes"])).code).toBe("busy");
    expect(await gateway(product, ["list"])).toEqual([]);
    process.kill({ app, caller }[victim].pid, "SIGKILL");
    await waitFor("cloudflared to end", () => !isRunning(pid));
    if (victim === "app") await app.exited.then(() => product.startApp());
    await waitFor("the slot", async () => (await gateway(product, ["remove", "work", "--yes"])).code === "not_found");
    expect(existsSync(home)).toBe(false);
  });

  test("a cloudflared that is too old is named, and opens no browser", async () => {
    using access = new StandInAccess(proxied.url);
    const cloudflared = new StandInCloudflared("2025.8.0");
    const endpoint = { url: access.url.replace("https", "wss"), tlsFingerprint: access.fingerprint };
    const options = { searchPath: cloudflared.dir, env: {}, home: scratchDir() };
    await expect(signInAt(endpoint, options, PATIENT.signal)).rejects.toThrow(/2025\.8\.0.*needs 2025\.8\.1 or later/);
    expect(cloudflared.login()).toBeUndefined();
  });

  test("a sign-in that nobody finishes has a time limit", async () => {
    const options = { searchPath: new StandInCloudflared().dir, env: {}, home: scratchDir(), timeoutMs: 100 };
    const login = new Cloudflared(options, PATIENT.signal).login(new URL("https://127.0.0.1"));
    await expect(login).rejects.toThrow("not finished within 0.1 s");
  });
});
