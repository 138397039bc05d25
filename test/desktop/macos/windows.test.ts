// What GNUstep lacks, against the recorder. The main thread's jobs run on this one.
import { expect, test } from "bun:test";
import { EventEmitter } from "node:events";
import { MenuController } from "../../../src/app/menu/controller.ts";
import { ScreenUse } from "../../../src/app/screen-use.ts";
import { mainJobs } from "../../../src/desktop/macos/threads/main-thread.ts";
import {
  macosCanvas,
  macosDialogs,
  macosHotkeys,
  macosMenuBar,
  macosOverlay,
} from "../../../src/desktop/macos/ui/parts.ts";
import { Executor } from "../../../src/exec/executor.ts";
import { Judge } from "../../../src/exec/judge.ts";
import { nativeFunction } from "../../../src/ffi/objc/abi.ts";
import { withPool } from "../../../src/ffi/objc/objects.ts";
import { readRunRequest } from "../../../src/policy/request.ts";
import { Pause } from "../../../src/state/pause.ts";
import { State } from "../../../src/state/state.ts";
import { stubbornFamily, traced } from "../../support/exec.ts";
import { newProduct, setPolicy } from "../../support/product.ts";
import { waitFor } from "../../support/wait.ts";
import { Recorder } from "./recorder.ts";

const signal = new AbortController().signal;
const SCREEN = { x: 0, y: 0, width: 1440, height: 900 };

function setUp() {
  const recorder = new Recorder({
    "NSScreen +screens": [{}],
    "NSScreen -frame": SCREEN,
    "NSScreen -visibleFrame": SCREEN,
    "NSWindow -frame": { x: 0, y: 0, width: 520, height: 680 },
    "NSMenuItem -representedObject": (action) => action,
    "NSError -domain": "NSURLErrorDomain",
    "NSError -code": -1004,
    "NSURLProtectionSpace -host": "gateway.test",
    "NSURLProtectionSpace -port": 443,
    "WKWebView +alloc": () => (world.view = recorder.wrap({})),
  });
  const events = new EventEmitter();
  const jobs = mainJobs((name, event) => events.emit(name, event));
  const main = {
    run: async (name, ...args) => withPool(() => jobs[name](...args)),
    on: (name, listener) => events.on(name, listener) && (() => events.off(name, listener)),
  };
  const world = {
    recorder,
    main,
    view: 0n,
    held: new AsyncDisposableStack(),
    call: (selector, ...args) => recorder.implemented.get(selector)(...args),
    async [Symbol.asyncDispose]() {
      using _ = recorder;
      await world.held.disposeAsync();
      expect(recorder.leaked()).toEqual([]);
    },
  };
  return world;
}

function expectEditKeys(recorder: Recorder): void {
  const items = recorder.argumentsOf("NSMenu -addItemWithTitle:action:keyEquivalent:");
  expect(items.map(([, , action, key]) => action + key).join(" ")).toBe(
    "undo:z redo:Z cut:x copy:c paste:v selectAll:a",
  );
  expect(recorder.argumentsOf("NSApplication -setMainMenu:")).toHaveLength(1);
}

test("the canvas loads a folder, is placed from the top left, hides, and knows when its page is lost", async () => {
  await using world = setUp();
  const { recorder, call } = world;
  const canvas = macosCanvas(world.main, world.held);
  const shown = canvas.show({ url: "file:///site/a.html", root: "/site", placement: { x: 10, y: 20 } }, signal);
  call("-webView:didCommitNavigation:", world.view);
  await shown;
  expect(recorder.argumentsOf("WKWebView -loadFileURL:allowingReadAccessToURL:")[0][2].args).toEqual(["/site", true]);
  expect(recorder.argumentsOf("NSWindow -setFrame:display:")[0][1]).toEqual({ x: 10, y: 200, width: 520, height: 680 });
  await canvas.hide();
  await canvas.show({}, signal);
  expect(recorder.argumentsOf("NSWindow -orderFrontRegardless")).toHaveLength(2);
  expectEditKeys(recorder);
  call("-windowShouldClose:", 1n);
  await expect(canvas.show({}, signal)).rejects.toMatchObject({ code: "page_lost" });
});

test("the canvas accepts only the pinned certificate, lends no camera, and reports a failed load", async () => {
  await using world = setUp();
  const { recorder, call } = world;
  const tlsCertificate = `-----BEGIN CERTIFICATE-----\n${btoa("ours")}\n-----END CERTIFICATE-----\n`;
  const shown = macosCanvas(world.main, world.held).show({ url: "https://gateway.test/a", tlsCertificate }, signal);
  const verdicts = [];
  const note = (verdict) => verdicts.push(verdict);
  recorder.answers.SecTrustCopyCertificateChain = () => [recorder.wrap({})];
  for (const certificate of ["ours", "other"]) {
    recorder.answers.SecCertificateCopyData = Buffer.from(certificate);
    call("-webView:didReceiveAuthenticationChallenge:completionHandler:", world.view, recorder.wrap({}), note);
  }
  call("-webView:requestMediaCapturePermissionForOrigin:initiatedByFrame:type:decisionHandler:", 1n, 1n, 1n, 0, note);
  expect(verdicts).toEqual([0, 2, 2]);
  call("-webView:didFailProvisionalNavigation:withError:", world.view, 1n, recorder.wrap({}));
  await expect(shown).rejects.toThrow("The page did not load (NSURLErrorDomain -1004).");
});

test("a prompt counts down to its end", async () => {
  await using world = setUp();
  world.recorder.answers["NSView -frame"] = world.recorder.answers["NSScrollView -contentSize"] = SCREEN;
  const caller = new AbortController();
  const dialog = {
    title: "OpenClaw",
    heading: "Allow?",
    body: "ls",
    buttons: ["Deny"],
    closesAtMs: Date.now() + 50_000,
  };
  const asked = macosDialogs(world.main).ask(dialog, caller.signal);
  const counted = () =>
    world.recorder.argumentsOf("NSControl -setStringValue:").filter(([, text]) => /^\d+ s left$/.test(text));
  await waitFor("two different times", () => new Set(counted().map(([, text]) => text)).size > 1);
  caller.abort();
  await expect(asked).rejects.toBe(caller.signal.reason);
});

/** Calls the installed handler as Carbon would, for the key that was registered last. */
function pressHotkey(recorder: Recorder): void {
  const [, handler] = recorder.argumentsOf("InstallEventHandler")[0];
  const [, , id] = recorder.argumentsOf("RegisterEventHotKey").at(-1);
  recorder.answers.GetEventParameter = (...args) => void new BigUint64Array(args.at(-1).buffer).fill(id);
  nativeFunction(handler as bigint, ["ptr", "ptr", "ptr"], "i32")([0n, 1n, 0n]);
}

test("a prompt takes no click at first, and the keyboard only at its key", async () => {
  await using world = setUp();
  const { recorder } = world;
  recorder.answers["NSView -frame"] = recorder.answers["NSScrollView -contentSize"] = SCREEN;
  const dialog = { title: "OpenClaw", heading: "Allow?", body: "ls", buttons: ["Deny"], unexpected: true };
  const caller = new AbortController();
  const asked = macosDialogs(world.main).ask(dialog, caller.signal);
  const ignoring = () => recorder.argumentsOf("NSWindow -setIgnoresMouseEvents:").map(([, on]) => on);
  expect(ignoring()).toEqual([true]);
  await waitFor("clicks to count", () => ignoring().at(-1) === false);
  expect(recorder.argumentsOf("NSWindow -makeKeyAndOrderFront:")).toHaveLength(0);
  pressHotkey(recorder);
  expect(recorder.argumentsOf("NSWindow -makeKeyAndOrderFront:")).toHaveLength(1);
  caller.abort();
  await expect(asked).rejects.toBe(caller.signal.reason);
  expect(recorder.argumentsOf("UnregisterEventHotKey")).toHaveLength(2);
});

test("a note's window has the keyboard at once, and Return in its field sends what was typed", async () => {
  await using world = setUp();
  const { recorder } = world;
  recorder.answers["NSView -frame"] = recorder.answers["NSScrollView -contentSize"] = SCREEN;
  const fields = [];
  recorder.answers["NSTextField +new"] = () => fields[fields.push(recorder.wrap({})) - 1];
  recorder.answers["NSControl -stringValue"] = "use staging";
  const dialog = { title: "OpenClaw", heading: "Deny with a note", body: "Why?", buttons: ["Deny", "Back"] };
  const typed = macosDialogs(world.main).askText(dialog, signal);
  expect(recorder.argumentsOf("NSWindow -makeKeyAndOrderFront:")).toHaveLength(1);
  expectEditKeys(recorder);
  const [[, focused]] = recorder.argumentsOf("NSWindow -setInitialFirstResponder:");
  world.call(
    "-perform:",
    fields.find((field) => recorder.unwrap(field) === focused),
  );
  expect(await typed).toBe("use staging");
});

test("the pause key also counts with Command down, and the indicator names it and takes nothing", async () => {
  await using world = setUp();
  const { recorder, main } = world;
  recorder.answers["NSView -frame"] = { x: 0, y: 0, width: 388, height: 18 };
  const hotkeys = macosHotkeys(main);
  const pressed = [];
  world.held.defer(hotkeys.watch("pause", () => pressed.push("pause")));
  const chords = recorder.argumentsOf("RegisterEventHotKey").map((args) => args.slice(0, 2));
  expect(chords).toEqual([
    [35, 0x1a00],
    [35, 0x1b00],
  ]);
  pressHotkey(recorder);
  expect(pressed).toEqual(["pause"]);

  const indicator = { show: (text) => main.run("showIndicator", text), hide: () => main.run("hideIndicator") };
  using _use = world.held.use(new ScreenUse({ indicator, hotkeys })).begin();
  const [, text] = await waitFor("the indicator", () => recorder.argumentsOf("NSControl -setStringValue:")[0]);
  expect(text).toBe("OpenClaw is using this screen. Control-Option-Shift-P pauses it.");
  const second = (name) => recorder.argumentsOf(`NSWindow ${name}`).map((args) => args[1]);
  expect(second("-initWithContentRect:styleMask:backing:defer:")).toEqual([{ x: 520, y: 870, width: 400, height: 30 }]);
  expect(["-setIgnoresMouseEvents:", "-setSharingType:", "-makeKeyAndOrderFront:"].map(second)).toEqual([
    [true],
    [0],
    [],
  ]);
});

test("a toast replaces the one before it", async () => {
  await using world = setUp();
  const overlay = macosOverlay(world.main, world.held);
  for (const title of ["One", "Two"]) await overlay({ title, body: "<b>", priority: "active" });
  const texts = world.recorder.argumentsOf("NSControl -setStringValue:").map(([, text]) => text);
  expect(texts).toEqual(["One", "<b>", "Two", "<b>"]);
  expect(world.recorder.leaked()).toHaveLength(1);
});

test("the menu says what needs doing and acts on each choice; a pause ends commands and refuses more", async () => {
  const product = newProduct();
  await setPolicy(product, { defaults: { security: "full", ask: "off" } });
  using state = new State(product.profile, product.env);
  // The commands leave their traces outside any allowed folder.
  await state.settings.set("sandbox.mode", "off");
  await using world = setUp();
  const { recorder } = world;
  const done = [];
  const pause = new Pause();
  pause.onChange(() => done.push(`paused ${pause.active}`));
  const missedOnes = [];
  const prompts = { changes: new EventEmitter(), missed: () => missedOnes, askAgain: (id) => done.push(`ask ${id}`) };
  const onChange = () => () => {};
  const status = () => ({ mode: "remote", connection: { state: "connected" } });
  const menu = new MenuController({
    bar: macosMenuBar(world.main, world.held),
    state,
    pause,
    prompts,
    permissions: { check: async () => ({ camera: true }), request: async (name) => done.push(name) },
    primary: { onChange, status },
    node: { onChange, refresh() {}, status: () => ({ state: "pairing", advice: ["Run: openclaw nodes approve 7"] }) },
    login: { isInstalled: () => false, install: () => Promise.reject(new Error("No launchd.")) },
    quit: () => done.push("quit"),
  });
  world.held.defer(() => menu.stop());
  const shows = (title) =>
    waitFor(title, () => recorder.argumentsOf("NSMenuItem -setTitle:").findLast((args) => args[1] === title)?.[0]);
  const choose = async (title) => {
    const row = await shows(title);
    const [, action] = recorder.argumentsOf("NSMenuItem -setRepresentedObject:").find(([item]) => item === row);
    world.call("-perform:", recorder.wrap(action));
  };

  await shows("OpenClaw: Waiting for approval");
  await shows("Run: openclaw nodes approve 7");
  await choose("Allow Camera");
  expect(await waitFor("the switch", () => state.settings.current()["camera.enabled"])).toBe(true);
  await choose("Grant Microphone…");
  await choose("Launch at Login");
  await shows("No launchd.");
  missedOnes.push({ id: "3fa85f", command: `cat <<EOF\n${"x".repeat(80)}`, expiresAtMs: 0 });
  prompts.changes.emit("change");
  await choose(`0 s left: cat <<EOF\\n${"x".repeat(30)}…`);

  const executor = new Executor(new Judge(state), { unlessPaused: pause.guard });
  const run = (command) =>
    executor.run(readRunRequest({ command, cwd: product.home, agentId: "main" }), { signal }).catch((error) => error);
  const [family, later] = [stubbornFamily(), traced()];
  const running = run(family.argv);
  await family.started();
  await choose("Pause");
  await shows("OpenClaw: Paused");
  expect([await running, await run(later.argv)]).toMatchObject([{ code: "cancelled" }, { code: "paused" }]);
  await family.ended();
  expect(later.ran()).toBe(false);
  await choose("Pause");
  expect(await run(later.argv)).toMatchObject({ success: true });
  await choose("Quit OpenClaw");
  expect(done).toEqual(["microphone", "ask 3fa85f", "paused true", "paused false", "quit"]);
});
