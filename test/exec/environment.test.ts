// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the config's own variables look like that.
// What a command inherits, on the compiled app and the real sandbox.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { chmodSync, existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { withSwitches } from "../../src/state/config/dotenv.ts";
import { writePrivateFile } from "../../src/state/files/text.ts";
import { askApp } from "../support/exec.ts";
import { newProduct, setPolicy } from "../support/product.ts";
import { writeSettings } from "../support/settings.ts";
import { waitFor } from "../support/wait.ts";

const product = newProduct({
  FIRST: "process",
  CF_ACCESS_CLIENT_SECRET: "made-up",
  OPENCLAW_PROXY_URL: "http://a:b@p",
});
const { home, profile } = product;
const dotEnv = join(profile.stateDir, ".env");
const listing = (...patterns) => ({
  defaults: { security: "allowlist", ask: "off" },
  agents: { main: { allowlist: patterns.map((pattern) => ({ pattern })) } },
});
const sh = async (text) => (await askApp(product, ["/bin/sh", "-c", text])).payload;

function program(path, text) {
  writePrivateFile(join(home, path), `#!/bin/sh\n${text}\n`);
  chmodSync(join(home, path), 0o755);
}

async function inherited({ confined = false } = {}) {
  await setPolicy(product, confined ? {} : listing("printenv"));
  const { stdout } = (await askApp(product, ["printenv", "-0"])).payload;
  return Object.fromEntries(stdout.split("\0").map((entry) => entry.split(/=(.*)/s, 2)));
}

/** Saves both files, and waits until commands have them. */
async function save(text, config = {}) {
  const edition = String(Date.now());
  writePrivateFile(profile.configPath, JSON.stringify(config));
  writePrivateFile(dotEnv, `${text}\nEDITION=${edition}\n`);
  await waitFor("the edit to apply", async () => (await inherited()).EDITION === edition);
}

beforeAll(async () => {
  program(".local/bin/mine", "echo mine");
  program(".local/bin/uname", "echo impostor");
  program(".npm-global/bin/filter", "cat");
  await product.startApp();
});
afterAll(() => product[Symbol.asyncDispose]());

test("the environment wins over .env, that over gateway.env, and that over the config", async () => {
  writePrivateFile(join(home, ".config/openclaw/gateway.env"), "SECOND=gateway.env\nTHIRD=gateway.env\n");
  const vars = {
    FIRST: "v",
    SECOND: "v",
    THIRD: "v",
    FOURTH: "v",
    FIFTH: "v",
    JOINED: "${SECOND}/x",
    LOST: "${UNSET}",
  };
  const blocked = { NODE_OPTIONS: "-r x", HTTPS_PROXY: "http://p", GH_TOKEN: "x", PATH: "/x", "NO NAME": "x" };
  await save("FIRST=.env\nSECOND=.env\nLD_PRELOAD=/x\nPATH=/x\nPAGER=more", {
    env: { vars: { ...vars, ...blocked }, FIFTH: "top", shellEnv: { enabled: false } },
  });
  const env = await inherited();
  expect(env).toMatchObject({ FIRST: "process", SECOND: ".env", THIRD: "gateway.env", FOURTH: "v", FIFTH: "top" });
  expect(env).toMatchObject({ JOINED: ".env/x", PAGER: "more", PATH: expect.not.stringContaining("/x") });
  const absent = ["LOST", "LD_PRELOAD", "NODE_OPTIONS", "HTTPS_PROXY", "GH_TOKEN", "NO NAME", "shellEnv", "vars"];
  expect(absent.filter((name) => name in env)).toEqual([]);

  rmSync(dotEnv);
  await waitFor("the deletion to apply", async () => (await inherited()).SECOND === "gateway.env");
});

test("a .env reads the same however it was saved, and one that cannot be read is named", async () => {
  await save(`\ufeff# mine\r\nexport A = "one two" # why\r\n\r\nB='#$A'\rC: three \nnot a variable\nD="x\\ny"`);
  expect(await inherited()).toMatchObject({ A: "one two", B: "#$A", C: "three", D: "x\ny" });

  await using other = newProduct();
  writePrivateFile(join(other.profile.stateDir, ".env"), "");
  writeFileSync(join(other.profile.stateDir, ".env"), Buffer.from("\ufeffA=1\n", "utf16le"));
  const app = await other.startApp();
  expect((await askApp(other, ["true"])).payload.success).toBe(true);
  await app.waitForOutput(/\.env as UTF-8.*without its variables/);
});

test("no command gets our own secrets, under whatever name, even if the owner would keep them", async () => {
  const secrets = ["OPENCLAW_GATEWAY_TOKEN", "CF_ACCESS_CLIENT_ID", "A", "B", "C", "D"];
  const copies = "COPY=Bearer the-gateway-secret\nLITERAL=written-in-the-config";
  await save(`${secrets.map((name) => `${name}=${name === "A" ? "the-gateway-secret" : "x"}`).join("\n")}\n${copies}`, {
    env: { vars: { OPENCLAW_GATEWAY_PASSWORD: "x" } },
    gateway: {
      auth: { token: "${A}", password: "written-in-the-config" },
      remote: { token: { source: "env", provider: "default", id: "B" }, edgeAuth: { "X-Key": "$C" } },
    },
    proxy: { proxyUrl: "http://me:${D}@proxy" },
  });
  const all = [
    ...secrets,
    "COPY",
    "LITERAL",
    "OPENCLAW_GATEWAY_PASSWORD",
    "CF_ACCESS_CLIENT_SECRET",
    "OPENCLAW_PROXY_URL",
  ];
  writeSettings(profile, { "sandbox.keepEnv": all });
  for (const env of [await inherited(), await inherited({ confined: true })])
    expect(all.filter((name) => name in env)).toEqual([]);
  writeSettings(profile, {});
});

test("a confined command gets the settings of .env, but no credential, nor the file, nor a key that it names", async () => {
  writePrivateFile(join(home, "cluster.yaml"), "made-up key\n");
  const credentials = {
    BRAVE_API_KEY: "x",
    WEATHER: "4f9c2b7e8a1d3c5b6e0f",
    DB: "postgres://me:made-up@db/x",
    FOR_A_SERVER: "plain",
  };
  const settings = {
    REGION: "eu-west-1",
    NOTES: "/srv/abcdefgh12345678/notes",
    KUBECONFIG: join(home, "cluster.yaml"),
  };
  const lines = Object.entries({ ...credentials, ...settings, GH_TOKEN: "kept" }).map((entry) => entry.join("="));
  await save(lines.join("\n"), { nodeHost: { mcp: { servers: { s: { headers: { "X-Id": "${FOR_A_SERVER}" } } } } } });
  expect(await inherited()).toMatchObject({ ...credentials, ...settings });
  const confined = await inherited({ confined: true });
  expect(confined).toMatchObject(settings);
  expect([...Object.keys(credentials), "GH_TOKEN"].filter((name) => name in confined)).toEqual([]);
  expect(await sh(`cat ${dotEnv} ~/.config/openclaw/gateway.env "$KUBECONFIG"`)).toMatchObject({
    stdout: "",
    exitCode: 1,
  });

  writeSettings(profile, { "sandbox.keepEnv": ["WEATHER", "GH_TOKEN"] });
  expect(await inherited({ confined: true })).toMatchObject({ WEATHER: credentials.WEATHER, GH_TOKEN: "kept" });
  writeSettings(profile, {});
});

test("the user's programs are found last, can be listed, and are no safe bins", async () => {
  await save("", { tools: { exec: { safeBins: ["filter"], safeBinProfiles: { filter: { maxPositional: 0 } } } } });
  await setPolicy(product, listing("mine", "uname"));
  expect((await sh("mine; uname")).stdout).toMatch(/^mine\n(Linux|Darwin)\n$/);
  expect((await askApp(product, ["filter"])).error.reason).toBe("allowlist-miss");
});

test("a confined command cannot plant a program there, even in an allowed home", async () => {
  await setPolicy(product, {});
  writePrivateFile(join(home, "work/note"), "");
  expect(await product.cli(["folders", "allow", home])).toMatchObject({ exitCode: 0 });
  const planted = [".local/bin/rg", ".npm-global/bin/rg", ".yarn/bin/rg", ".local/share/pnpm/rg", "work/rg"];
  await sh(planted.map((path) => `mkdir -p $(dirname ${path}); echo >${path}`).join("; "));
  expect(planted.filter((path) => existsSync(join(home, path)))).toEqual(["work/rg"]);
});

test("upstream's switches apply from .env, unless the environment sets them", async () => {
  await using other = newProduct();
  const text = "OPENCLAW_GATEWAY_PORT=1\nOPENCLAW_CONFIG_READONLY=1\nOPENCLAW_GATEWAY_TOKEN=x\nOTHER=x\n";
  writePrivateFile(join(other.profile.stateDir, ".env"), text);
  expect(withSwitches(other.profile, { OPENCLAW_GATEWAY_PORT: "2" })).toEqual({
    OPENCLAW_GATEWAY_PORT: "2",
    OPENCLAW_CONFIG_READONLY: "1",
  });
  const { stderr } = await other.cli(["configure-remote", "--direct-url", "ws://127.0.0.1:1"]);
  expect(stderr).toContain("OPENCLAW_CONFIG_READONLY");
});
