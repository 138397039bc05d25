import { expect, test } from "bun:test";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PERMISSIONS } from "../../../src/desktop/desktop.ts";
import { linuxPermissions } from "../../../src/desktop/linux/permissions.ts";
import { DISPLAY_PROGRAMS, startDisplay } from "../../support/display.ts";
import { askApp } from "../../support/exec.ts";
import { newProduct, setPolicy } from "../../support/product.ts";
import { describeWith } from "../../support/programs.ts";
import { scratchDir } from "../../support/scratch.ts";
import { waitFor } from "../../support/wait.ts";

test("without a desktop there is nothing to report or request", async () => {
  await using product = newProduct();
  const stopped = await product.cli(["permissions", "--json"]);
  expect(stopped).toMatchObject({ exitCode: 0, stdout: "{}\n", stderr: expect.stringContaining("no desktop") });
  expect(existsSync(join(product.profile.profileDir, "mac-admin.sock"))).toBe(false);
  expect((await product.cli(["permissions", "request", "camera", "--no-launch"])).exitCode).toBe(2);
  expect(await product.cli(["permissions", "request", "telepathy"])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("screenRecording, camera"),
  });
  await product.startApp();
  expect(await product.cli(["permissions", "request", "camera"])).toMatchObject({
    exitCode: 3,
    stderr: expect.stringContaining("--headless"),
  });
});

test("a camera that is plugged in is noticed", async () => {
  // A plain file stands in for the device.
  const devices = scratchDir();
  const permissions = linuxPermissions(
    { env: {}, settings: () => ({ "camera.enabled": true, "camera.inputs": [] }) },
    {},
    devices,
  );
  expect(await permissions.check()).toEqual(Object.fromEntries(PERMISSIONS.map((name) => [name, false])));
  let noticed = false;
  const stop = permissions.watch(() => {
    noticed = true;
  });
  writeFileSync(join(devices, "video0"), "");
  await waitFor("the change", () => noticed);
  stop();
  expect((await permissions.check()).camera).toBe(true);
});

describeWith(DISPLAY_PROGRAMS, "on a real display", () => {
  test("the checks follow the X server, here and in the app", async () => {
    await using display = await startDisplay();
    await using product = newProduct(display.env);
    await setPolicy(product, { defaults: { security: "full", ask: "off" } });
    const map = async (env = {}) => JSON.parse((await product.cli(["permissions", "--json"], { env })).stdout);
    const needingScreen = () => askApp(product, ["/bin/true"], { needsScreenRecording: true });
    expect(await map()).toMatchObject({ screenRecording: true, accessibility: true });

    await product.startApp(["--attach-only"]);
    expect(await map({ DISPLAY: "" })).toMatchObject({ screenRecording: true, accessibility: true });
    expect((await product.cli(["permissions", "request", "Screen-Recording"])).stdout).toBe(
      "screenRecording\tgranted\n",
    );
    expect((await needingScreen()).ok).toBe(true);

    await display.server.stop();
    expect(await map()).toMatchObject({ screenRecording: false, accessibility: false });
    expect((await product.cli(["permissions"])).stdout).toMatch(/^screenRecording\tmissing\t.*DISPLAY/m);
    expect((await product.cli(["permissions"])).stdout).toMatch(/^accessibility\tmissing\t(?!.*libXtst).*XTEST/m);
    expect((await product.cli(["permissions", "request", "screenRecording"])).exitCode).toBe(3);
    expect(await needingScreen()).toMatchObject({ ok: false, error: { reason: "permission:screenRecording" } });
  });
});
