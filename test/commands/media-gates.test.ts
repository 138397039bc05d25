// A stand-in desktop, since Linux cannot withhold a permission on demand.
import { expect, test } from "bun:test";
import type { PermissionMap } from "../../src/desktop/desktop.ts";
import { SettingsFile } from "../../src/state/settings.ts";
import { newProduct } from "../support/product.ts";
import { deviceTable } from "./recording-desktop.ts";

function device(permissions: PermissionMap, enabled = true, asksPermission = false) {
  const used: string[] = [];
  const use = (name: string) => async () => void used.push(name);
  const desktop = {
    permissions: { check: async () => permissions },
    notifications: { notify: use("notify"), overlay: use("overlay"), asksPermission },
    cameras: { list: async () => [{ id: "one" }], snap: use("snap"), clip: use("clip"), ptz: { read: use("read") } },
    canvas: { show: use("show"), hide: use("hide") },
  };
  const { profile } = newProduct();
  const settings = { ...new SettingsFile(profile).current(), "camera.enabled": enabled, "canvas.enabled": enabled };
  const context = { desktop: desktop as never, profile, settings: () => settings };
  const { table, invoke: run } = deviceTable(context);
  return { used, table, run };
}

test("what is switched off is neither offered nor run", async () => {
  const { used, table, run } = device({}, false);
  expect(table.offered().map(({ name }) => name)).toEqual(["system.notify"]);
  const switched = device({}).table.offered().slice(1);
  expect(switched).toHaveLength(8);
  for (const { name } of switched) {
    const params = { deviceId: "one", operation: "home", url: "openclaw-canvas://main/" };
    await expect(run(name, params)).rejects.toThrow(`${name.split(".")[0].toUpperCase()}_DISABLED: `);
  }
  expect(used).toEqual([]);
});

test.each([
  ["camera.snap", { camera: false }, "PERMISSION_MISSING: camera"],
  ["camera.ptz.status", { camera: false }, "PERMISSION_MISSING: camera"],
  ["camera.clip", { microphone: false }, "PERMISSION_MISSING: microphone"],
  ["system.notify", { notifications: false }, "NOT_AUTHORIZED: notifications"],
])("%s names the missing permission", async (name, permissions, message) => {
  const { used, run } = device(permissions);
  await expect(run(name, { deviceId: "one", title: "a", body: "b" })).rejects.toThrow(message);
  expect(used).toEqual([]);
});

test("automatic delivery falls back to the overlay", async () => {
  const { used, run } = device({ notifications: false });
  await run("system.notify", { title: "a", body: "b", delivery: "auto" });
  expect(used).toEqual(["overlay"]);
});

test("a first notification reaches a back end that asks for the permission itself", async () => {
  const { used, run } = device({ notifications: false }, true, true);
  await run("system.notify", { title: "T", body: "B" });
  expect(used).toEqual(["notify"]);
});
