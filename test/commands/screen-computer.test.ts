// The compiled app on a real X server, called through the real Gateway. Only the language model is scripted.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Rect } from "../../src/desktop/desktop.ts";
import { type AppNode, startAppNode } from "../support/app-node.ts";
import { DISPLAY_PROGRAMS, startDisplay, type TestDisplay } from "../support/display.ts";
import { nodeErrorOf } from "../support/harness/upstream/operator.ts";
import { describeWith } from "../support/programs.ts";
import { scratchDir } from "../support/scratch.ts";
import { waitFor } from "../support/wait.ts";

type Snapshot = { format: string; base64: string; displayFrameId: string; width: number; height: number };
type Listed = { windowRef: string; title: string; bounds: Rect };
type Acted = { details: { windows: Listed[]; apps: { app: string; pid: number }[] } };

describeWith([...DISPLAY_PROGRAMS, "zenity", "gio"], "the screen and computer.act", () => {
  const dataDir = scratchDir();
  const captures = () => readdirSync(join(node.product.profile.hostDir, "captures"));
  let display: TestDisplay;
  let node: AppNode;

  beforeAll(async () => {
    const monitors = [0, 1600].map((x) => ({ x, y: 0, width: x ? 400 : 1600, height: 800 }));
    display = await startDisplay({ size: { width: 2000, height: 800 }, monitors });
    node = await startAppNode({ env: { ...display.env, XDG_DATA_HOME: dataDir } });
  });
  afterAll(async () => {
    await node?.stop();
    await display?.stop();
  });

  const act = (action: string, params = {}) => node.invoke<Acted>("computer.act", { action, ...params });
  const refusal = (call: Promise<unknown>) => call.then(() => undefined, nodeErrorOf);
  const windowTitled = async (title: string) =>
    (await act("list_windows")).details.windows.find((window) => window.title === title);

  async function switchControl(on: boolean) {
    await node.product.cli(["settings", "set", "computer.enabled", `${on}`]);
    await node.paired((commands) => commands.includes("computer.act") === on);
  }

  async function frame(screenIndex: number, refWidth: number) {
    const { displayFrameId } = await node.invoke<Snapshot>("screen.snapshot", { screenIndex, maxWidth: refWidth });
    return { screenIndex, refWidth, displayFrameId };
  }

  async function colourAt({ base64, format }: Snapshot, x: number, y: number) {
    const [picture, pixel] = [join(display.dir, `picture.${format}`), join(display.dir, "pixel")];
    writeFileSync(picture, Buffer.from(base64, "base64"));
    const crop = ["-vf", `format=rgb24,crop=1:1:${x}:${y}`, "-f", "rawvideo"];
    await display.run(["ffmpeg", "-v", "error", "-y", "-i", picture, ...crop, pixel]);
    return (await Bun.file(pixel).bytes()).toHex();
  }

  /** A white window on the second monitor that prints the buttons it gets. */
  async function startListener(title: string) {
    const listener = display.start(["xev", "-name", title, "-event", "button", "-geometry", "200x200+1700+300"]);
    await display.waitForWindow(title);
    const buttons = () =>
      Array.from(listener.output().matchAll(/Button(\w+) event.*?root:\((.*?)\)/gs), ([, ...seen]) => seen.join(" "));
    return { buttons, [Symbol.asyncDispose]: async () => void (await listener.stop()) };
  }

  async function openEntry(title: string) {
    const entry = display.start(["zenity", "--entry", "--title", title]);
    const window = await display.waitForWindow(title);
    await display.focus(window);
    return { entry, window };
  }

  test("the Gateway takes the descriptor, and learns the lock state", async () => {
    expect(await node.paired()).toMatchObject({
      computerUse: { actions: expect.arrayContaining(["screenshot", "hold_key", "bring_to_front"]) },
    });
    type Environments = { environments: { id: string; desktopAvailability?: object }[] };
    const availability = await waitFor("the lock state", async () => {
      const { environments } = await node.operator.request<Environments>("environments.list", {});
      return environments.find(({ id }) => id.endsWith(node.nodeId))?.desktopAvailability;
    });
    expect(availability).toEqual({ state: "unknown" });
  });

  test("a snapshot shows a window on its own monitor, scaled down but never up", async () => {
    await using _listener = await startListener("white");
    const params = JSON.stringify({ screenIndex: 1, format: "png", maxWidth: 200 });
    const call = ["--node", node.nodeId, "--command", "screen.snapshot", "--params", params, "--json"];
    const half = JSON.parse((await node.gateway.cli(["nodes", "invoke", ...call])).stdout).payload;
    expect(half).toMatchObject({ format: "png", width: 200, height: 400, screenIndex: 1 });
    expect([await colourAt(half, 120, 230), await colourAt(half, 20, 20)]).toEqual(["ffffff", "000000"]);

    const whole = await node.invoke<Snapshot>("screen.snapshot", { screenIndex: 1 });
    const size = { format: "jpeg", width: 400, height: 800 };
    expect(whole).toMatchObject(size);
    expect(await new Bun.Image(Buffer.from(whole.base64, "base64")).metadata()).toMatchObject(size);
    const first = await node.invoke<Snapshot>("screen.snapshot", { format: "png" });
    expect(first).toMatchObject({ width: 900, height: 450 });
    expect(first).not.toHaveProperty("screenIndex");
  });

  test("upstream's CLI saves a recording of the length it asked for", async () => {
    const out = join(display.dir, "screen.mp4");
    const flags = ["--node", node.nodeId, "--screen", "1", "--duration", "1s", "--out", out];
    expect(await node.gateway.cli(["nodes", "screen", "record", ...flags])).toMatchObject({ exitCode: 0 });
    const probe = [
      "ffprobe",
      "-v",
      "error",
      "-show_entries",
      "stream=width,height:format=duration",
      "-of",
      "json",
      out,
    ];
    const { streams, format } = JSON.parse(await display.run(probe));
    expect(streams).toEqual([{ width: 400, height: 800 }]);
    expect(Number(format.duration)).toBeCloseTo(1, 0);
    expect(captures()).toEqual([]);
  });

  test("a recording that a reconnection cuts short leaves no file and no child", async () => {
    const recorders = async () =>
      (await display.run(["ps", "-o", "comm=", "-p", "1", "--ppid", `${node.app.pid}`])).includes("ffmpeg");
    const call = node.invoke("screen.record", { screenIndex: 1, durationMs: 60_000 }).catch(() => {});
    await waitFor("the recorder", recorders);
    expect(captures()).toHaveLength(1);
    await node.product.cli(["pause"]);
    await call;
    await node.product.cli(["resume"]);
    await node.paired();
    await waitFor("the clean-up", async () => captures().length === 0 && !(await recorders()));
  });

  test.each([
    ["screen.snapshot", { format: "jpg" }, "format: "],
    ["screen.snapshot", { screenIndex: 2 }, "invalid screen index 2"],
    ["screen.record", { durationMs: "5s" }, "durationMs: "],
    ["screen.record", { format: "gif" }, "format: "],
    ["computer.act", { action: "launch_app", app: "/bin/true" }, "COMPUTER_INVALID_REQUEST: "],
    ["computer.act", { action: "kill_app", app: "nothing" }, "COMPUTER_INVALID_REQUEST: "],
    ["computer.act", { action: "bring_to_front", windowRef: "window:1:1" }, "COMPUTER_STALE_OBSERVATION: "],
  ])("%s refuses %j", async (command, params, problem) => {
    const expected = { code: "INVALID_REQUEST", message: expect.stringContaining(problem) };
    expect(await refusal(node.invoke(command, params))).toEqual(expected);
  });

  test("Unicode text and chords reach a text field, and a repeated call types once", async () => {
    const { entry } = await openEntry("typing");
    await act("type", { text: "replaced" });
    await act("key", { keys: "Ctrl+A" });
    const params = { action: "type", text: "Grüße, 世界 🦞" };
    const call = { nodeId: node.nodeId, command: "computer.act", params, idempotencyKey: crypto.randomUUID() };
    await node.operator.request("node.invoke", call);
    await node.operator.request("node.invoke", call);
    await act("key", { keys: "Return" });
    expect((await entry.finished()).stdout).toBe("Grüße, 世界 🦞\n");
  });

  test("an app is launched, listed, raised and quit", async () => {
    mkdirSync(join(dataDir, "applications"));
    const desktopEntry = "[Desktop Entry]\nType=Application\nName=Probe\nExec=xev -name probe\n";
    writeFileSync(join(dataDir, "applications/probe.desktop"), desktopEntry);
    await act("launch_app", { app: "Probe" });
    const { windowRef } = await waitFor("its window", () => windowTitled("probe"));
    const { apps } = (await act("list_apps")).details;
    expect(apps).toMatchObject([{ running: true }]);

    await using _other = await startListener("other");
    await display.focus(await display.waitForWindow("other"));
    await act("bring_to_front", { windowRef });
    // For a moment no window is active, and xdotool fails.
    const active = () => display.xdotool("getactivewindow", "getwindowname").catch(() => "");
    await waitFor("the focus", async () => (await active()) === "probe");
    await act("kill_app", { app: apps[0]?.app });
    await waitFor("its end", async () => !(await windowTitled("probe")));
    expect(await windowTitled("other")).toBeDefined();
  });

  test("the real agent takes a screenshot, clicks a window and types into it", async () => {
    const { entry, window } = await openEntry("agent");
    await using _thief = await startListener("thief");
    await display.focus(await display.waitForWindow("thief"));
    const { x, y, width } = await display.bounds(window);
    // The title bar, in the tool's picture of 1200 pixels for 1600.
    const coordinate = [x + width / 2, y - 10].map((points) => Math.round(points * 0.75));
    const computer = (args: object) => ({ name: "computer", arguments: { node: node.nodeId, ...args } });
    const { results, messages } = await node.model.runTurn(node.operator, [
      computer({ action: "list_windows" }),
      computer({ action: "screenshot" }),
      ([, shot = ""]) => computer({ action: "left_click", coordinate, frameId: /frameId ([\w-]+)/.exec(shot)?.[1] }),
      computer({ action: "type", text: "from the agent\n" }),
    ]);
    expect(results[0]).toContain("thief");
    expect(results[1]).toContain("screenshot 1200x600");
    expect(results.join()).not.toMatch(/error/i);
    expect(JSON.stringify(messages)).toContain("data:image/jpeg;base64,");
    expect((await entry.finished()).stdout).toBe("from the agent\n");
  });

  test("a held button comes up when control is switched off, and when the app stops", async () => {
    await using listener = await startListener("held");
    const at = { ...(await frame(1, 400)), x: 120, y: 230 };
    const [press, release] = ["Press 1840,460", "Release 1840,460"];
    await act("left_mouse_down", at);
    expect((await act("get_cursor_position")).details).toMatchObject({ x: 1840, y: 460 });
    await switchControl(false);
    await waitFor("the release", () => listener.buttons().length === 2);

    await switchControl(true);
    await act("left_mouse_down", at);
    await node.app.stop();
    await waitFor("the release", () => listener.buttons().length === 4);
    expect(listener.buttons()).toEqual([press, release, press, release]);
  });
});
