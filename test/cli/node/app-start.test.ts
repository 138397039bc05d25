import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { appPid } from "../../../src/api/app-process.ts";
import { withManager } from "../../service/support.ts";
import { linuxDescribe } from "../../support/platform.ts";
import { isRunning } from "../../support/processes.ts";
import { newProduct } from "../../support/product.ts";
import { StandInGateway } from "../../support/stand-in-gateway.ts";
import { waitFor } from "../../support/wait.ts";

const STARTED = /Started the app.* process (\d+)/;

function runHost(product, gateway, ...flags: string[]) {
  const env = { OPENCLAW_GATEWAY_TOKEN: "s3cret" };
  return product.start("openclaw-mac", ["node", "run", `--port=${gateway.port}`, ...flags], { env });
}

// On a Mac there is no app to start beside these binaries.
linuxDescribe("with no app running, the node host", () => {
  test("starts it without its own secret, and leaves it stopped once the owner has stopped it", async () => {
    using gateway = new StandInGateway();
    await using product = newProduct();
    const host = runHost(product, gateway);
    const [, pid] = await host.waitForOutput(STARTED);
    expect(readFileSync(`/proc/${pid}/environ`, "utf8")).not.toContain("s3cret");
    const echo = () => gateway.invoke("system.run", { command: ["/bin/echo", "ran"] });
    expect((await echo()).payload.stdout).toBe("ran\n");
    await host.stop();
    expect(isRunning(Number(pid))).toBe(true);

    await product.cli(["stop"]);
    await runHost(product, gateway).waitForOutput(
      /The app was stopped.*openclaw-mac start.*--exec-host local.*Connected/s,
    );
    expect((await echo()).error.code).toBe("UNAVAILABLE");
    expect(await appPid(product.profile)).toBeUndefined();
  });

  test("says what to do, if the owner runs the app", async () => {
    using gateway = new StandInGateway();
    await using product = newProduct();
    await runHost(product, gateway, "--exec-host=app").waitForOutput(/not running.*openclaw-mac start.*Connected/s);
    expect(await appPid(product.profile)).toBeUndefined();
  });

  test("says so, if the profile's app serves another state directory", async () => {
    using gateway = new StandInGateway();
    await using product = newProduct();
    await product.startApp();
    product.env.OPENCLAW_STATE_DIR = "~/moved";
    await runHost(product, gateway).waitForOutput(/does not serve .*moved.*--profile/);
  });

  test("as a service, ends the app that it started before systemd would kill it", async () => {
    using gateway = new StandInGateway();
    await using product = newProduct();
    const host = runHost(product, gateway, "--service");
    const [, pid] = await host.waitForOutput(STARTED);
    process.kill(host.pid, "SIGTERM");
    expect((await host.exited).exitCode).toBe(0);
    expect(isRunning(Number(pid))).toBe(false);
  });

  test("has the app's own service start it", async () => {
    using gateway = new StandInGateway();
    await using product = withManager("systemctl");
    await product.service(["install"]);
    const host = runHost(product, gateway, "--service");
    await waitFor("the manager's call", () => product.changes().includes("--user start ai.openclaw.mac.service"));
    const app = await product.startApp();
    expect(Number((await host.waitForOutput(STARTED))[1])).toBe(app.pid);
    await host.stop();
    expect(await appPid(product.profile)).toBe(app.pid);
  });
});
