// The compiled client and a real GTK window, through the compiled host and by local execution.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import { startDisplay, type TestDisplay } from "../support/display.ts";
import { FORM_PROGRAMS, openForm, startAccessibility } from "../support/form.ts";
import { newProduct } from "../support/product.ts";
import { describeWith } from "../support/programs.ts";
import { waitFor } from "../support/wait.ts";

const TEXT = "Grüße from the bridge";

describeWith(FORM_PROGRAMS, "the bridge client on a desktop", () => {
  let display: TestDisplay;
  beforeAll(async () => {
    display = await startDisplay();
    await startAccessibility(display);
  });
  afterAll(() => display?.stop());

  async function bridge(product, ...args) {
    const { exitCode, stdout, stderr } = await product.cli(["bridge", "--json", ...args]);
    return JSON.parse(exitCode === 0 ? stdout : stderr);
  }

  async function seeForm(product, form) {
    const seen = await waitFor("the form's elements", async () => {
      const found = await bridge(product, "see", "--window", `${form.window}`);
      return found.elements?.some(({ label }) => label === "OK") && found;
    });
    const field = seen.elements.find(({ type }) => type === "textField");
    return { ...seen, field, ok: seen.elements.find(({ type, label }) => type === "button" && label === "OK") };
  }

  /** How many dark pixels a picture of the window has in that area of the screen. */
  async function ink(product, form, { x, y, width, height }) {
    const path = join(product.home, "form.png");
    const picture = await bridge(product, "capture", "--window", `${form.window}`, "--out", path);
    const window = await display.bounds(form.window);
    expect(picture).toEqual({ host: "OpenClaw.app", path, width: window.width, height: window.height });
    const crop = `crop=${width}:${height}:${x - window.x}:${y - window.y}`;
    await display.run(["ffmpeg", "-y", "-i", path, "-vf", crop, "-f", "rawvideo", "-pix_fmt", "gray", `${path}.raw`]);
    return (await Bun.file(`${path}.raw`).bytes()).filter((grey) => grey < 110).length;
  }

  test("through the app it finds a field and a button, types, captures the result and clicks", async () => {
    await using product = newProduct(display.env);
    await product.cli(["settings", "set", "bridge.enabled", "true"]);
    const [form] = await Promise.all([openForm(display), product.startApp(["--attach-only"])]);
    const refusal = await waitFor("the host", async () => {
      const { error } = await bridge(product, "type", "refused");
      return error.code === "unauthorized_client" && error.message;
    });
    expect(refusal).toContain("local: No local input while the app is running");
    await product.cli(["settings", "set", "bridge.allowOwnCli", "true"]);

    const { host, field, ok } = await seeForm(product, form);
    expect([host, field.value ?? ""]).toEqual(["OpenClaw.app", ""]);
    const blank = await ink(product, form, field.bounds);
    expect(await bridge(product, "type", "to be replaced", "--on", field.id)).toEqual({ ok: true, host });
    expect(await bridge(product, "type", TEXT, "--on", field.id, "--clear")).toEqual({ ok: true, host });
    await waitFor("the text in the picture", async () => (await ink(product, form, field.bounds)) > blank + 150);
    expect(await bridge(product, "click", "--on", ok.id)).toEqual({ ok: true, host });
    expect(await form.submitted()).toBe(TEXT);
  });

  test("locally it keeps ids between commands, and sends no input while any profile's app runs", async () => {
    await using product = newProduct(display.env);
    const form = await openForm(display, "Local");
    expect((await bridge(product, "click", "--on", "elem_1")).error.code).toBe("snapshot_not_found");
    const app = await product.startApp(["--profile", "other", "--headless", "--attach-only"]);
    const { host, field, ok } = await seeForm(product, form);
    expect(host).toBe("local");
    expect(await bridge(product, "windows")).toMatchObject([{ id: form.window, title: "Local" }]);
    for (const args of [
      ["type", "refused"],
      ["hotkey", "return"],
      ["click", "--on", ok.id, "--no-remote"],
    ])
      expect((await bridge(product, ...args)).error.code).toBe("input_closed");
    await app.stop();

    expect(await bridge(product, "type", "here", "--on", field.id)).toEqual({ ok: true, host });
    await display.xdotool("windowmove", "--sync", form.window, 40, 40);
    expect((await bridge(product, "click", "--on", ok.id)).error.code).toBe("snapshot_stale");
    expect(await bridge(product, "click", "OK", "--window", `${form.window}`)).toEqual({ ok: true, host });
    expect(await form.submitted()).toBe("here");
  });

  test("local typing stops when an app starts", async () => {
    await using product = newProduct(display.env);
    const form = await openForm(display, "Interrupted");
    const typing = bridge(product, "type", "a".repeat(1000), "--delay", "50");
    await waitFor("the first letter", async () => (await seeForm(product, form)).field.value);
    await product.startApp();
    expect((await typing).error.message).toContain("No local input while the app is running");
    await form.program.stop();
  });
});
