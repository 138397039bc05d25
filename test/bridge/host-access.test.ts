// When the compiled app hosts the bridge, and for whom.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SettingsFile } from "../../src/state/settings.ts";
import { DISPLAY_PROGRAMS, startDisplay, type TestDisplay } from "../support/display.ts";
import { binaryPath } from "../support/harness/product.ts";
import { newProduct } from "../support/product.ts";
import { describeWith } from "../support/programs.ts";
import { scratchDir } from "../support/scratch.ts";
import { waitFor } from "../support/wait.ts";
import { ask, enableBridge, handshake, STATUS } from "./wire.ts";

const UNSIGNED = "PEEKABOO_ALLOW_UNSIGNED_SOCKET_CLIENTS";
const REFUSED = { error: { _0: { code: "unauthorizedClient", message: "Bridge client is not authorized" } } };

describeWith(DISPLAY_PROGRAMS, "access to the bridge", () => {
  let display: TestDisplay;
  beforeAll(async () => {
    display = await startDisplay();
  });
  afterAll(() => display.stop());

  test("it follows the settings, and believes neither a handshake nor the debug variable", async () => {
    await using product = newProduct({ ...display.env, [UNSIGNED]: "1" });
    const app = await product.startApp(["--attach-only"]);
    expect(existsSync(join(product.profile.stateDir, "bridge.sock"))).toBe(false);
    const path = enableBridge(product, ["/bin/sh"]);
    await app.waitForOutput(/The bridge listens/);
    for (const request of [handshake(12), STATUS]) expect(await ask(path, request)).toEqual(REFUSED);
    await app.waitForOutput(/Refused a bridge client.*bridge\.clients.*bridge\.allowOwnCli/);
    const settings = new SettingsFile(product.profile);
    await settings.set("bridge.allowOwnCli", true);
    expect(await ask(path, STATUS)).toEqual(REFUSED);
    await settings.set("bridge.clients", [process.execPath]);
    expect(await ask(path, handshake(12))).toHaveProperty("handshake");
    await settings.set("computer.enabled", false);
    await waitFor("the socket to go", () => !existsSync(path));
  });

  test("a second host runs on without the socket, and takes it once the first was killed", async () => {
    await using first = newProduct(display.env);
    await using second = newProduct(display.env);
    const path = enableBridge(first);
    enableBridge(second, []);
    await new SettingsFile(second.profile).set("bridge.socket", path);
    const owner = await first.startApp(["--attach-only"]);
    const rival = await second.startApp(["--attach-only"]);
    expect(rival.output()).toContain("The bridge is off: Another process holds");
    expect(await ask(path, handshake(12))).toHaveProperty("handshake");
    process.kill(owner.pid, "SIGKILL");
    await owner.exited;
    await new SettingsFile(second.profile).set("bridge.allowOwnCli", true);
    await rival.waitForOutput(/The bridge listens/);
    expect(await ask(path, STATUS)).toEqual(REFUSED);
  });

  test("a file in the socket's place is kept, and the app starts", async () => {
    await using product = newProduct(display.env);
    const path = enableBridge(product);
    writeFileSync(path, "mine");
    expect((await product.startApp(["--attach-only"])).output()).toContain("is not a socket");
    expect(readFileSync(path, "utf8")).toBe("mine");
  });

  test("only a debug build holds the variable for unsigned clients, and honours it", async () => {
    const outdir = scratchDir();
    await Bun.$`${process.execPath} ${join(import.meta.dir, "../../build.ts")} --debug --outdir ${outdir}`.quiet();
    const debug = join(outdir, "OpenClaw");
    const holds = (binary: string) => readFileSync(binary).includes(UNSIGNED);
    expect([debug, binaryPath("OpenClaw"), binaryPath("openclaw-mac")].map(holds)).toEqual([true, false, false]);
    for (const [value, reply] of Object.entries({ 0: "error", 1: "handshake" })) {
      const product = newProduct({ ...display.env, [UNSIGNED]: value });
      const path = enableBridge(product, []);
      const app = display.start([debug, "--attach-only"], { env: product.env });
      await app.waitForOutput(/ Ready\.$/m);
      expect(await ask(path, handshake(12))).toHaveProperty(reply);
      await app.stop();
    }
  });
});
