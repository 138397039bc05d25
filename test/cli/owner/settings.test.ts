import { expect, test } from "bun:test";
import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { newProduct } from "../../support/product.ts";

function withSettings(text?: string) {
  const product = newProduct();
  const path = join(product.profile.hostDir, "settings.json5");
  mkdirSync(product.profile.hostDir, { recursive: true, mode: 0o700 });
  if (text !== undefined) writeFileSync(path, text);
  return { path, read: () => readFileSync(path, "utf8"), settings: (...args) => product.cli(["settings", ...args]) };
}

test("set, get and list work with the app stopped, and the file is private", async () => {
  const { path, settings } = withSettings();
  expect((await settings("set", "Camera.Enabled", " TRUE ")).stdout).toBe("camera.enabled\ttrue\n");
  await settings("set", "exec.path", "~/bin");
  expect((await settings("get", "exec.path", "--json")).stdout).toBe('["~/bin"]\n');
  const listed = JSON.parse((await settings("list", "--json")).stdout);
  expect(listed).toContainEqual({ key: "camera.enabled", value: true });
  expect(listed).toContainEqual({ key: "approvals.timeoutSeconds", value: 120 });
  expect(statSync(path).mode & 0o777).toBe(0o600);
});

test.each([
  ["nested", "{ camera: { enabled: true } }"],
  ["dotted", '{ "camera.enabled": true }'],
  ["with a BOM and CRLF", '\ufeff{\r\n  "camera": { "enabled": true }\r\n}\r\n'],
  ["with comments and trailing commas", "// mine\n{ camera: { enabled: true, /* on */ }, }\n"],
  ["in another letter case", "{ Camera: { Enabled: true } }"],
])("a file written %s is read and edited in place", async (_, text) => {
  const { read, settings } = withSettings(text);
  expect((await settings("get", "camera.enabled")).stdout).toBe("true\n");
  await settings("set", "camera.enabled", "false");
  expect(read()).toBe(text.replace("\ufeff", "").replace("true", "false"));
});

test.each([
  ["{ camera: { enabld: true } }", '"camera.enabld" is not a setting'],
  ["{\n  camera: { enabled: tru }\n}", "line 2"],
  ['{ camera: { enabled: true }, "camera.enabled": false }', "sets camera.enabled twice"],
  ['{ approvals: { timeoutSeconds: "soon" } }', "approvals.timeoutSeconds"],
])("the fault in %j is named and the file is left alone", async (text, phrase) => {
  const { read, settings } = withSettings(text);
  for (const result of [await settings("list"), await settings("set", "canvas.enabled", "false")]) {
    expect(result).toMatchObject({ exitCode: 3, stderr: expect.stringContaining(phrase) });
  }
  expect(read()).toBe(text);
});

test("an unknown key or an unfit value changes nothing", async () => {
  const { read, settings } = withSettings("{}");
  expect((await settings("set", "camera.on", "true")).stderr).toContain('"camera.on" is not a setting');
  expect(await settings("set", "approvals.timeoutSeconds", "-1")).toMatchObject({ exitCode: 1 });
  expect(await settings("set", "exec.path", "relative/bin")).toMatchObject({ exitCode: 1 });
  expect(read()).toBe("{}");
});

test("settings made at the same time all persist", async () => {
  const { settings } = withSettings();
  const keys = ["camera.enabled", "bridge.enabled", "bridge.allowOwnCli", "approvals.terminal", "policy.remoteLock"];
  await Promise.all(keys.map((key) => settings("set", key, "true")));
  const listed = JSON.parse((await settings("list", "--json")).stdout);
  for (const key of keys) expect(listed).toContainEqual({ key, value: true });
});

test("a camera's password is stored, and never printed", async () => {
  const { read, settings } = withSettings();
  const results = [await settings("set", "camera.inputs", "rtsp://me:hunter@2@door.local/live")];
  for (const args of [["list"], ["list", "--json"], ["get", "camera.inputs", "--json"]])
    results.push(await settings(...args));
  for (const { stdout } of results) expect(stdout).toContain('["rtsp://me:***@door.local/live"]');
  expect(read()).toContain("hunter@2");
});
