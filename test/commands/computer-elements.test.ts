// The compiled app and real GTK windows, called through the real Gateway. Only the language model is scripted.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { type AppNode, startAppNode } from "../support/app-node.ts";
import { startDisplay, type TestDisplay } from "../support/display.ts";
import { FORM_PROGRAMS, openForm, startAccessibility } from "../support/form.ts";
import { nodeErrorOf } from "../support/harness/upstream/operator.ts";
import { describeWith } from "../support/programs.ts";
import { waitFor } from "../support/wait.ts";

describeWith(FORM_PROGRAMS, "computer.act on windows and elements", () => {
  let display: TestDisplay;
  let node: AppNode;

  beforeAll(async () => {
    display = await startDisplay();
    await startAccessibility(display);
    node = await startAppNode({ env: display.env });
  });
  afterAll(async () => {
    await node?.stop();
    await display?.stop();
  });

  const act = (action: string, params = {}) => node.invoke("computer.act", { action, ...params });
  const refusal = (call) => call.then(JSON.stringify, (error) => nodeErrorOf(error)?.message);
  const refOf = (title: string) =>
    waitFor(title, async () => (await act("list_windows")).details.windows.find((w) => w.title === title)?.windowRef);

  async function observe(windowRef: string, params = {}) {
    const { observation, details } = await act("get_window_state", { windowRef, ...params });
    const refs = { windowRef, observationId: observation.observationId };
    const find = (name) => observation.elements.find(({ role, label }) => role === name || label === name);
    return { observation, details, refs, find, at: (name) => ({ ...refs, elementRef: find(name).elementRef }) };
  }

  test("the Gateway takes a descriptor with elements", async () => {
    expect((await node.paired()).computerUse).toMatchObject({
      actions: expect.arrayContaining(["get_accessibility_tree", "get_window_state", "set_value"]),
      targets: ["screen", "window", "element"],
      observations: ["image", "accessibility"],
      deliveryModes: ["foreground"],
    });
  });

  test("a form is read within limits, and only the latest observation acts on it", async () => {
    const form = await openForm(display, "Limits");
    const windowRef = await refOf("Limits");
    const tree = async (params) => (await act("get_accessibility_tree", params)).details;
    expect((await tree({ query: " cancel ", maxElements: 1 })).elements).toMatchObject([{ role: "button" }]);
    expect(await tree({ windowRef, depth: 0 })).toMatchObject({ totalElementCount: 1, warnings: [expect.any(String)] });
    expect(await tree({ query: "button", maxElements: 1 })).toMatchObject({ truncatedElements: 1 });

    const [old, now] = [await observe(windowRef, { includeScreenshot: false }), await observe(windowRef)];
    const { x, y, width, height } = await display.bounds(form.window);
    expect(old.observation).not.toHaveProperty("base64");
    expect(await new Bun.Image(Buffer.from(now.observation.base64, "base64")).metadata()).toMatchObject({
      width,
      height,
    });
    const executionId = crypto.randomUUID();
    for (const [action, params, problem] of [
      ["left_click", old.at("Cancel"), "COMPUTER_STALE_OBSERVATION: "],
      ["left_click", { ...old.at("Cancel"), ...now.refs }, "COMPUTER_STALE_OBSERVATION: "],
      ["set_value", { ...old.at("textField"), value: "x" }, "COMPUTER_STALE_OBSERVATION: "],
      ["left_click", { windowRef, x, y }, "COMPUTER_STALE_OBSERVATION: "],
      ["left_click", { ...now.refs, x: x - 5, y }, "COMPUTER_INVALID_REQUEST: "],
      ["left_click", now.refs, "COMPUTER_INVALID_REQUEST: "],
      ["left_click", { ...now.at("Cancel"), windowRef: undefined }, "need their windowRef"],
      ["left_click", { ...now.at("Cancel"), deliveryMode: "background" }, '"recommended":"foreground"'],
      ["mouse_move", now.at("Cancel"), "COMPUTER_UNSUPPORTED_ACTION: "],
      ["set_value", { ...now.at("Cancel"), value: "x" }, "COMPUTER_REFUSED_action_refused: "],
      ["get_window_state", { windowRef, depth: 65 }, "depth: "],
      ["get_accessibility_tree", { maxElements: 2001 }, "maxElements: "],
    ])
      expect(await refusal(act(action, params))).toContain(problem);

    await display.xdotool("windowmove", "--sync", form.window, 40, 60);
    expect(await refusal(act("left_click", { ...now.refs, x: 60, y: 100 }))).toContain("has moved");
    const set = await act("set_value", { ...now.at("textField"), value: "Grüße 🦞" });
    expect(set).toEqual({ ok: true, effect: "confirmed" });

    const closed = await observe(windowRef, { executionId });
    await act("__close_execution", { executionId });
    expect(await refusal(act("left_click", closed.at("Cancel")))).toContain("COMPUTER_STALE_OBSERVATION: ");
    const { refs, find } = await observe(windowRef);
    await act("left_click", { ...refs, x: find("OK").bounds.x + 5, y: find("OK").bounds.y + 5 });
    expect(await form.submitted()).toBe("Grüße 🦞");
  });

  test("keys reach the named field of a covered window, and its password is not shown", async () => {
    const form = await openForm(display, "Login", ["--forms", "--add-entry=User", "--add-password=Secret"]);
    const cover = await openForm(display, "Cover");
    const windowRef = await refOf("Login");
    const { observation, refs } = await observe(windowRef);
    const [user, secret] = observation.elements
      .filter(({ role }) => role === "textField")
      .sort((a, b) => a.bounds.y - b.bounds.y)
      .map(({ elementRef }) => ({ ...refs, elementRef }));
    await act("type", { ...secret, text: "hunter2" });
    await act("type", { ...user, text: "mex" });
    await act("key", { windowRef, keys: "BackSpace" });
    const after = await observe(windowRef);
    expect(JSON.stringify(after.observation.elements)).not.toContain("hunter2");
    await act("left_click", after.at("OK"));
    expect(await form.submitted()).toBe("me|hunter2");
    await act("key", { windowRef: await refOf("Cover"), keys: "Return" });
    expect(await cover.submitted()).toBe("");
  });

  test("a window without elements has a picture, and is scrolled at a point", async () => {
    const listener = display.start(["xev", "-name", "plain", "-event", "button"]);
    const { observation, details, refs } = await observe(await refOf("plain"));
    expect(observation).toMatchObject({ format: "png" });
    expect(details).toMatchObject({ totalElementCount: 0, warnings: [expect.any(String)] });
    const [x, y] = [details.windowBounds.x + 100, details.windowBounds.y + 100];
    await act("scroll", { ...refs, x, y, scrollDirection: "down", scrollAmount: 1 });
    await listener.waitForOutput(new RegExp(`root:\\(${x},${y}\\),\\s+state 0x0, button 5`));
    await listener.stop();
  });

  test("the real agent reads a form, fills it in and presses OK", async () => {
    const form = await openForm(display, "Agent");
    const windowRef = await refOf("Agent");
    const computer = (args: object) => ({ name: "computer", arguments: { node: node.nodeId, windowRef, ...args } });
    const refsIn = (text: string, what: string) => ({
      observationId: /"observationId":"(.+?)"/.exec(text)?.[1],
      elementRef: new RegExp(`"elementRef":"([^"]+)",${what}`).exec(text)?.[1],
    });
    const { results } = await node.model.runTurn(node.operator, [
      computer({ action: "get_accessibility_tree" }),
      computer({ action: "get_window_state" }),
      ([, state]) => computer({ action: "set_value", ...refsIn(state, '"role":"textField"'), value: "from the agent" }),
      ([, , state]) => computer({ action: "left_click", ...refsIn(state, '"role":"button","label":"OK"') }),
    ]);
    expect(results[0]).toContain('"label":"Cancel"');
    expect(results[2]).toContain('"effect":"confirmed"');
    expect(results[3]).toContain('"route":"global_events"');
    expect(await form.submitted()).toBe("from the agent");
  });
});
