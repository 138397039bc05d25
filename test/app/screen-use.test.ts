import { afterAll, beforeAll, expect, test } from "bun:test";
import { mkdirSync, readdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { XServer } from "../../src/desktop/linux/x11/server.ts";
import { type AppNode, startAppNode } from "../support/app-node.ts";
import { DISPLAY_PROGRAMS, startDisplay, type TestDisplay } from "../support/display.ts";
import { askApp } from "../support/exec.ts";
import { nodeErrorOf } from "../support/harness/upstream/operator.ts";
import { describeWith } from "../support/programs.ts";
import { waitFor } from "../support/wait.ts";

const INDICATOR = "OpenClaw is using this screen. Ctrl.Alt.Shift.P pauses it";
const QUERY_POINTER = 38;
const [FORCE_SCREEN_SAVER, ACTIVATE, QUERY_INFO] = [115, 1, 1];

describeWith([...DISPLAY_PROGRAMS, "zenity"], "an agent at the screen", () => {
  let display: TestDisplay;
  let node: AppNode;
  beforeAll(async () => {
    display = await startDisplay();
    node = await startAppNode({ env: display.env, settings: { "bridge.enabled": true, "bridge.allowOwnCli": true } });
  });
  afterAll(async () => {
    await node?.stop();
    await display?.stop();
  });

  const act = (params) => node.invoke<{ details }>("computer.act", params);
  const indicatorGone = () => waitFor("no indicator", async () => (await display.findWindows(INDICATOR)).length === 0);
  const capture = (...flags) => node.product.cli(["bridge", "capture", "--out", join(display.dir, "a.png"), ...flags]);
  const records = async (...flags) => JSON.parse((await node.product.cli(["audit", "--json", ...flags])).stdout);

  test("a screenshot, input and the bridge each show the indicator, which goes again", async () => {
    expect(await display.findWindows(INDICATOR)).toEqual([]);
    for (const use of [() => node.invoke("screen.snapshot"), () => act({ action: "key", keys: "shift" }), capture]) {
      await use();
      await display.waitForWindow(INDICATOR);
      await indicatorGone();
    }
  });

  test("a screenshot starts the display's idle time afresh", async () => {
    const server = new XServer(display.env.DISPLAY);
    using _server = { [Symbol.dispose]: () => server.close() };
    const x = await server.connection();
    const isBlanked = async () => (await x.ask(await x.extension("MIT-SCREEN-SAVER"), QUERY_INFO, [x.root]))[1] === 1;
    await x.tell(FORCE_SCREEN_SAVER, ACTIVATE, []);
    expect(await isBlanked()).toBe(true);
    await node.invoke("screen.snapshot");
    await waitFor("the display to wake", async () => !(await isBlanked()));
  });

  test("a confined command can neither read nor change a recording that is under way, and one that a crash left goes", async () => {
    const captures = join(node.product.profile.hostDir, "captures");
    mkdirSync(join(captures, "left"), { recursive: true });
    utimesSync(join(captures, "left"), 0, 0);
    const recording = node.invoke("screen.record", { durationMs: 4000, fps: 10 });
    const video = await waitFor(
      "its file",
      () => [...new Bun.Glob("*/*.mp4").scanSync({ cwd: captures, absolute: true })][0],
    );
    const reply = await askApp(node.product, ["sh", "-c", `cat ${video}; rm -f ${video}`]);
    expect(reply.payload.stderr).toMatch(/^cat: .*Permission denied\nrm: .*Permission denied\n/);
    await recording;
    expect(readdirSync(captures)).toEqual([]);
  });

  test("the indicator takes neither the focus nor a click", async () => {
    const under = display.start(["zenity", "--question", "--title=Under", "--width=300"]);
    const window = await display.waitForWindow("^Under$");
    await display.focus(window);
    const recording = node.invoke("screen.record", { durationMs: 3000, fps: 1 });
    const sign = await display.bounds(await display.waitForWindow(INDICATOR));
    expect(Number(await display.xdotool("getwindowfocus"))).toBe(window);
    const middle = { x: sign.x + (sign.width >> 1), y: sign.y + (sign.height >> 1) };
    const { width, height } = await display.bounds(window);
    await display.xdotool("windowmove", "--sync", window, middle.x - width + 30, middle.y - height);
    await display.xdotool("mousemove", middle.x, middle.y, "click", 1);
    expect(await display.findWindows(INDICATOR)).toHaveLength(1);
    expect(await under.finished()).toMatchObject({ exitCode: 0 });
    await recording;
  });

  test("screen.enabled ends a recording, refuses every picture as a denial, and leaves input alone", async () => {
    const shown = display.start(["zenity", "--info", "--title=Shown"]);
    await display.waitForWindow("^Shown$");
    const [{ windowRef }] = (await act({ action: "list_windows" })).details.windows;
    const recording = node.invoke("screen.record", { durationMs: 60_000, fps: 1 }).catch(nodeErrorOf);
    await waitFor("the recording", async () => (await records()).at(-1).command === "screen.record");
    await node.product.cli(["settings", "set", "screen.enabled", "false"]);

    const refusal = { message: expect.stringMatching(/SCREEN_DISABLED: .*settings set screen.enabled true/) };
    expect(await recording).toMatchObject(refusal);
    expect(await node.invoke("screen.snapshot").catch(nodeErrorOf)).toMatchObject(refusal);
    expect(await act({ action: "get_window_state", windowRef }).catch(nodeErrorOf)).toMatchObject(refusal);
    for (const flags of [[], ["--no-remote"]]) expect((await capture(...flags)).stderr).toContain("screen.enabled");
    expect(await act({ action: "key", keys: "shift" })).toMatchObject({ ok: true });
    const denied = (await records("--denied")).filter(({ outcome }) => outcome === "SCREEN_DISABLED");
    expect(denied.map(({ command }) => command)).toEqual([
      ...["screen.record", "screen.snapshot", "computer.act get_window_state"],
      ...["captureScreen", "captureScreen"],
    ]);
    const needingScreen = async () => (await askApp(node.product, ["true"], { needsScreenRecording: true })).ok;
    expect(await needingScreen()).toBe(false);

    await node.product.cli(["settings", "set", "screen.enabled", "true"]);
    expect(await needingScreen()).toBe(true);
    expect(await node.invoke("screen.snapshot")).toMatchObject({ format: "jpeg" });
    await shown.stop();
  });

  test("the key pauses while the agent holds a button and modifiers, lets go of them, and never resumes", async () => {
    const server = new XServer(display.env.DISPLAY);
    using _server = { [Symbol.dispose]: () => server.close() };
    const x = await server.connection();
    const heldMask = async () => (await x.ask(QUERY_POINTER, 0, [x.root])).readUInt16LE(24);
    const refusal = async () => (await askApp(node.product, ["true"])).error?.refusal;
    await display.xdotool("key", "ctrl+alt+p", "ctrl+shift+p", "ctrl+alt+shift+o");
    expect(await act({ action: "left_mouse_down", modifiers: "cmd+shift" })).toMatchObject({ ok: true });
    expect(await heldMask()).toBe(0x141);

    await display.xdotool("key", "ctrl+alt+p");
    await waitFor("all to be up", async () => (await heldMask()) === 0);
    expect(await refusal()).toBe("paused");
    await display.xdotool("key", "ctrl+alt+shift+p");
    expect(await refusal()).toBe("paused");
  });
});
