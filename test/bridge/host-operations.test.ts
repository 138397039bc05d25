// Every operation and error, on the compiled app with a real X server and real windows.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startDisplay, type TestDisplay } from "../support/display.ts";
import { FORM_PROGRAMS, openForm, startAccessibility } from "../support/form.ts";
import type { Product } from "../support/harness/product.ts";
import { newProduct } from "../support/product.ts";
import { describeWith } from "../support/programs.ts";
import { waitFor } from "../support/wait.ts";
import { ask, enableBridge, failed, handshake, OK, STATUS, send } from "./wire.ts";

const LOOK = '"visualizerMode":{"screenshotFlash":{}},"scale":{"logical1x":{}}';
const MOTION = '"duration":10,"steps":2,"profile":{"kind":"linear"}';

describeWith([...FORM_PROGRAMS, "xev", "gio"], "the bridge's operations", () => {
  let display: TestDisplay;
  let product: Product;
  let path: string;
  const call = (name: string, payload?: string) => ask(path, `{"${name}":{${payload ? `"_0":${payload}` : ""}}}`);

  beforeAll(async () => {
    display = await startDisplay();
    await startAccessibility(display);
    product = newProduct(display.env);
    path = enableBridge(product);
    await product.startApp(["--attach-only"]);
  });
  afterAll(async () => {
    await product[Symbol.asyncDispose]();
    await display.stop();
  });

  test("the handshake takes 1.0 to 1.12 and lists what that version knows", async () => {
    const { _0: newest } = (await ask(path, handshake(12))).handshake;
    expect(newest).toMatchObject({
      negotiatedVersion: { major: 1, minor: 12 },
      hostKind: "gui",
      permissionTags: {
        detectElements: ["accessibility", "screenRecording"],
        captureScreen: ["screenRecording"],
        click: ["accessibility"],
        permissionsStatus: [],
      },
    });
    expect(newest.enabledOperations).toEqual(newest.supportedOperations.toSorted());
    const oldest = (await ask(path, handshake(0))).handshake._0.supportedOperations;
    const later = newest.supportedOperations.filter((name: string) => !oldest.includes(name));
    expect(later).toEqual(["inspectAccessibilityTree", "invalidateImplicitLatestSnapshot", "setValue"]);
    for (const request of [handshake(13), handshake(28), handshake(29), handshake(-1), handshake(0, 2)]) {
      expect(await ask(path, request)).toMatchObject(failed("versionMismatch"));
    }
    expect(await ask(path, STATUS)).toEqual({
      permissionsStatus: { _0: { screenRecording: true, accessibility: true, appleScript: false, postEvent: true } },
    });
  });

  test.each([
    ["decodingFailed", '{"click":'],
    ["decodingFailed", "[]"],
    ["decodingFailed", '{"constructor":{}}'],
    ["decodingFailed", '{"permissionsStatus":{},"listApplications":{}}'],
    ["decodingFailed", '{"captureScreen":{"_0":{"visualizerMode":{"none":{}},"scale":"native"}}}'],
    ["decodingFailed", '{"type":{"_0":{"text":"\\u001b","clearExisting":true,"typingDelay":0}}}'],
    ["operationNotSupported", '{"listDockItems":{"_0":{"includeAll":true}}}'],
    ["invalidRequest", '{"hotkey":{"_0":{"keys":"cmd,nokey","holdDuration":0}}}'],
    ["invalidRequest", '{"click":{"_0":{"target":{"kind":"coordinates","x":9000,"y":1},"clickType":"single"}}}'],
    ["invalidRequest", `{"captureArea":{"_0":{"rect":[[0,0],[0,10]],${LOOK}}}}`],
    ["invalidRequest", '{"launchApplication":{"_0":{"identifier":"/usr/bin/xev"}}}'],
    ["notFound", '{"launchApplication":{"_0":{"identifier":"xev -name other"}}}'],
    ["notFound", '{"findApplication":{"_0":{"identifier":"Absent"}}}'],
    ["notFound", `{"captureScreen":{"_0":{"displayIndex":3,${LOOK}}}}`],
    ["notFound", '{"focusWindow":{"_0":{"target":{"kind":"windowId","windowId":1}}}}'],
  ])("%s: %s", async (code, request) => {
    expect(await ask(path, request)).toMatchObject(failed(code));
  });

  test("a request over 64 MiB is closed without a reply, and the host goes on", async () => {
    expect(await send(path, Buffer.alloc(64 * 1024 * 1024 + 1, " ").fill(STATUS, 0, STATUS.length))).toBe("");
    expect(await call("getFocusedWindow")).toEqual({ window: {} });
  });

  test("the snapshot store keeps paths as labels", async () => {
    const id = (await call("createSnapshot", "{}")).snapshotId._0;
    const [kept, absent] = [join(product.home, "kept.png"), join(product.home, "absent.png")];
    writeFileSync(kept, "mine");
    const result = `{"snapshotId":"${id}","screenshotPath":"${kept}","elements":{"buttons":[]},"metadata":{"elementCount":0}}`;
    const named = `"snapshotId":"${id}"`;
    expect(await call("storeScreenshot", `{${named},"screenshotPath":"${kept}","applicationBundleId":"a.b"}`)).toEqual(
      OK,
    );
    expect(await call("storeAnnotatedScreenshot", `{${named},"annotatedScreenshotPath":"${absent}"}`)).toEqual(OK);
    expect(await call("storeDetectionResult", `{${named},"result":${result}}`)).toEqual(OK);
    expect(await call("getDetectionResult", `{${named}}`)).toEqual({ detection: { _0: JSON.parse(result) } });
    expect(await call("listSnapshots")).toMatchObject({ snapshots: { _0: [{ id, screenshotCount: 2 }] } });
    const seconds = Date.now() / 1000 - 978307200;
    const pending = (await call("createSnapshot", `{"pendingAtReferenceDateSeconds":${seconds}}`)).snapshotId._0;
    for (const filter of ['{"applicationBundleId":"a.b"}', '{"applicationBundleId":null}']) {
      expect(await call("getMostRecentSnapshot", filter)).toEqual({ snapshotId: { _0: id } });
    }
    const invalidate = (rest: string) =>
      call("invalidateImplicitLatestSnapshot", `{"cutoffReferenceDateSeconds":${rest}}`);
    expect(await invalidate(`${seconds - 600}`)).toEqual(OK);
    expect(await invalidate(`${seconds + 1},"preservingSnapshotId":"${pending}"`)).toEqual({ snapshotId: { _0: id } });
    expect(await call("getMostRecentSnapshot", "{}")).toEqual({ snapshotId: { _0: pending } });
    expect(await call("cleanSnapshotsOlderThan", '{"days":1}')).toEqual({ int: { _0: 0 } });
    expect(await call("cleanSnapshot", `{${named}}`)).toEqual(OK);
    expect(await call("getDetectionResult", `{${named}}`)).toMatchObject(
      failed("notFound", { kind: "snapshotNotFound" }),
    );
    expect(await call("cleanAllSnapshots")).toEqual({ int: { _0: 1 } });
    expect([existsSync(kept), existsSync(absent)]).toEqual([true, false]);
  });

  test("an app is launched, listed, captured, focused and quit", async () => {
    const entries = join(product.home, ".local/share/applications");
    mkdirSync(entries, { recursive: true });
    writeFileSync(join(entries, "p.desktop"), "[Desktop Entry]\nType=Application\nName=Probe\nExec=xev -name probe\n");
    const { processIdentifier } = (await call("launchApplication", '{"identifier":"Probe"}')).application._0;
    const [app, id] = [`"PID:${processIdentifier}"`, await display.waitForWindow("^probe$")];
    const described = { processIdentifier, windowCount: 1, isHidden: false };
    expect(await call("listApplications")).toMatchObject({ applications: { _0: [described] } });
    expect(await call("findApplication", `{"identifier":${app}}`)).toMatchObject({ application: { _0: described } });
    expect(await call("isApplicationRunning", `{"identifier":${app}}`)).toEqual({ bool: { _0: true } });
    const { x, y, width, height } = await display.bounds(id);
    const window = {
      window_id: id,
      title: "probe",
      bounds: JSON.parse(`[[${x},${y}],[${width},${height}]]`),
      index: 0,
    };
    for (const target of [`"application","app":${app}`, '"title","title":"PROB"', `"index","app":${app},"index":0`]) {
      expect(await call("listWindows", `{"target":{"kind":${target}}}`)).toMatchObject({ windows: { _0: [window] } });
    }

    const other = display.start(["xev", "-name", "other"]);
    for (const [name, payload] of [
      ["activateApplication", `{"identifier":${app}}`],
      ["focusWindow", `{"target":{"kind":"windowId","windowId":${id}}}`],
    ] as const) {
      await display.focus(await display.waitForWindow("^other$"));
      expect(await call(name, payload)).toEqual(OK);
      await waitFor("the focus", async () => (await call("getFocusedWindow")).window._0?.window_id === id);
    }
    await other.stop();
    expect(await call("getFrontmostApplication")).toMatchObject({ application: { _0: described } });

    for (const [name, fields, mode, size] of [
      ["captureScreen", "", "screen", [1280, 800]],
      ["captureArea", '"rect":[[40,60],[300,200]],', "area", [300, 200]],
      ["captureWindow", `"appIdentifier":${app},`, "window", [width, height]],
      ["captureWindow", `"appIdentifier":"","windowId":${id},`, "window", [width, height]],
      ["captureFrontmost", "", "frontmost", [width, height]],
    ] as const) {
      const { imageData, metadata } = (await call(name, `{${fields}${LOOK}}`)).capture._0;
      expect(metadata).toMatchObject({ mode, size, timestamp: expect.stringMatching(/^[\d-]{10}T[\d:]{8}Z$/) });
      const png = Buffer.from(imageData, "base64");
      expect([png.toString("latin1", 1, 4), png.readUInt32BE(16), png.readUInt32BE(20)]).toEqual(["PNG", ...size]);
    }
    expect(await call("quitApplication", `{"identifier":${app},"force":false}`)).toEqual({ bool: { _0: true } });
    expect(await call("isApplicationRunning", `{"identifier":${app}}`)).toEqual({ bool: { _0: false } });
  });

  test("the pointer's gestures reach a window", async () => {
    const listener = display.start(["xev", "-name", "pad", "-event", "button", "-geometry", "300x300+100+100"]);
    await display.focus(await display.waitForWindow("^pad$"));
    const at = '"target":{"kind":"coordinates","x":250,"y":250}';
    for (const [name, payload] of [
      ["click", `{${at},"clickType":"double"}`],
      ["click", `{${at},"clickType":"right"}`],
      ["click", `{${at},"clickType":"longPress"}`],
      ["moveMouse", `{"to":[260,270],${MOTION}}`],
      ["scroll", '{"request":{"direction":"down","amount":2,"smooth":false,"delay":0}}'],
      ["drag", `{"from":[210,220],"to":[300,310],"button":"right","modifiers":"shift",${MOTION}}`],
      ["swipe", `{"from":[310,320],"to":[230,240],${MOTION}}`],
    ] as const) {
      expect(await call(name, payload)).toEqual(OK);
    }
    await listener.waitForOutput(/root:\(230,240\),\s+state \w+, button/);
    const events = [...listener.output().matchAll(/root:\((\S+)\),\s+state (\w+), button (\d)/g)];
    const seen = events.map(([, place, state, button]) => `${button}${Number(state) & 1 ? "+shift" : ""}@${place}`);
    expect(seen).toEqual([
      ...Array(4).fill("1@250,250"),
      ...Array(2).fill("3@250,250"),
      ...Array(2).fill("1@250,250"),
      ...Array(4).fill("5@260,270"),
      ...["3+shift@210,220", "3+shift@300,310", "1@310,320", "1@230,240"],
    ]);
    await listener.stop();
  });

  test("a form is read, filled in and submitted by its elements, which then are stale", async () => {
    const form = await openForm(display);
    const budget = '"traversalBudget":{"maxDepth":9,"maxElementCount":2,"maxChildrenPerNode":9}';
    const cut = await call("inspectAccessibilityTree", `{"windowContext":{"windowTitle":"Form",${budget}}}`);
    expect(cut.elementDetection._0.metadata).toMatchObject({
      elementCount: 2,
      truncationInfo: { maxElementCountReached: true },
    });
    const { snapshotId, elements } = (await call("detectElements", '{"imageData":"iVBORw0KGgo="}')).elementDetection._0;
    expect(Object.keys(elements).join(" ")).toBe(
      "buttons textFields links images groups sliders checkboxes menus other",
    );
    const field = elements.textFields[0].id;
    const button = elements.buttons.find(({ label }: { label: string }) => label === "OK").id;
    const within = `"snapshotId":"${snapshotId}"`;
    const wait = async (query: string, timeout = 20) =>
      (await call("waitForElement", `{"target":{"kind":"query","value":"${query}"},"timeout":${timeout},${within}}`))
        .waitResult._0;

    expect(await call("setValue", `{"target":"${field}","value":4711,${within}}`)).toMatchObject({
      elementActionResult: { _0: { target: field, newValue: "4711" } },
    });
    expect(await wait("ok")).toMatchObject({ found: true, element: { id: button, type: "button" }, warnings: [] });
    expect(await wait("absent", 0)).toMatchObject({ found: false });
    expect(await call("type", `{"text":"first","target":"${field}","clearExisting":true,"typingDelay":0}`)).toEqual(OK);
    expect((await wait("first")).element.value).toBe("first");
    const actions = '[{"kind":"clear"},{"kind":"text","text":"bcd"},{"kind":"key","key":"delete"}]';
    expect(await call("typeActions", `{"actions":${actions},"cadence":{"kind":"fixed","milliseconds":0}}`)).toEqual({
      typeResult: { _0: { totalCharacters: 3, keyPresses: 6 } },
    });
    expect(await call("hotkey", '{"keys":"shift,x","holdDuration":1}')).toEqual(OK);
    const scrolling = `{"request":{"direction":"up","amount":1,"smooth":false,"delay":0,"target":"Cancel",${within}}}`;
    expect(await call("scroll", scrolling)).toEqual(OK);
    const [[x, y], [width, height]] = (await wait("Cancel")).element.bounds;
    const [, pointerX, pointerY] = (/x:(\d+) y:(\d+)/.exec(await display.xdotool("getmouselocation")) ?? []).map(
      Number,
    );
    expect(Math.hypot(Number(pointerX) - x - width / 2, Number(pointerY) - y - height / 2)).toBeLessThan(2);

    const click = (id: string) =>
      call("click", `{"target":{"kind":"elementId","value":"${id}"},"clickType":"single",${within}}`);
    expect(await click("elem_9999")).toMatchObject(failed("notFound", { kind: "elementNotFound" }));
    expect(await click(button)).toEqual(OK);
    expect(await form.submitted()).toBe("bcX");
    expect(await click(button)).toMatchObject(failed("invalidRequest", { kind: "snapshotStale" }));
  });
});
