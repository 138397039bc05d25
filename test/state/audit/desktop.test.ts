import { expect, test } from "bun:test";
import { writePrivateFile } from "../../../src/state/files/text.ts";
import { ask, enableBridge } from "../../bridge/wire.ts";
import { DISPLAY_PROGRAMS, startDisplay } from "../../support/display.ts";
import { newProduct } from "../../support/product.ts";
import { describeWith } from "../../support/programs.ts";
import { StandInGateway } from "../../support/stand-in-gateway.ts";

describeWith(DISPLAY_PROGRAMS, "with a desktop, and a stand-in for the Gateway", () => {
  test("device commands and bridge actions are recorded without their text", async () => {
    await using running = new AsyncDisposableStack();
    const display = running.adopt(await startDisplay(), (started) => started.stop());
    const gateway = running.use(new StandInGateway());
    const product = running.use(newProduct(display.env));
    const remote = { transport: "direct", url: `ws://127.0.0.1:${gateway.port}`, token: gateway.token };
    writePrivateFile(product.profile.configPath, JSON.stringify({ gateway: { mode: "remote", remote } }));
    const bridge = enableBridge(product);
    const app = await product.startApp(["--attach-only"]);
    await gateway.invoke("computer.act", { action: "type", text: "hush" });
    await gateway.invoke("camera.snap", {});
    await gateway.invoke("system.run", { command: ["true"] });
    await ask(bridge, '{"listApplications":{}}');
    await app.stop();

    const { stdout } = await product.cli(["audit", "--json"]);
    expect(stdout).not.toContain("hush");
    expect(JSON.parse(stdout).filter(({ kind }) => kind !== "policy")).toMatchObject([
      { kind: "device", origin: "app-node", command: "computer.act type", outcome: "done" },
      { kind: "device", command: "camera.snap", verdict: "deny", outcome: "CAMERA_DISABLED" },
      { origin: "app-node", command: "true" },
      { kind: "bridge", peer: `pid ${process.pid}`, command: "listApplications", outcome: "done" },
    ]);
  });
});
