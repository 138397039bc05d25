import { afterAll, beforeAll, expect, test } from "bun:test";
import { realpathSync } from "node:fs";
import { zenityDialogs } from "../../../src/desktop/linux/dialogs.ts";
import { pending } from "../../policy/grants/support.ts";
import { startDisplay, type TestDisplay } from "../../support/display.ts";
import { ASK_ON_MISS, askApp, traced } from "../../support/exec.ts";
import type { Product, Running } from "../../support/harness/product.ts";
import { newProduct, setPolicy } from "../../support/product.ts";
import { describeWith } from "../../support/programs.ts";
import { appInTerminal, QUESTION } from "../../support/terminal.ts";
import { waitFor } from "../../support/wait.ts";
import { ANSWER_KEY, BANNER, denyWithNote, PROMPT_PROGRAMS, promptOn, TITLE, zenityOf } from "./window.ts";

const refused = (refusal) => ({ ok: false, error: { refusal } });
const printed = (stdout) => ({ ok: true, payload: { exitCode: 0, stdout } });

describeWith(PROMPT_PROGRAMS, "the prompt's window", () => {
  let display: TestDisplay;
  let product: Product;
  let app: Running;
  beforeAll(async () => {
    display = await startDisplay();
    product = newProduct(display.env);
    await setPolicy(product, ASK_ON_MISS);
    app = await product.startApp(["--attach-only"]);
  });
  afterAll(async () => {
    await product?.[Symbol.asyncDispose]();
    await display?.stop();
  });

  test("Allow once runs it once, Deny does not, and Always allow is the last question", async () => {
    const argv = ["/bin/echo", "hello"];
    const outcomes = {
      "Allow once": printed("hello\n"),
      Deny: refused("user-denied"),
      "Always allow": printed("hello\n"),
    };
    for (const [button, outcome] of Object.entries(outcomes)) {
      const reply = askApp(product, argv);
      await (await promptOn(display)).click(button);
      expect(await reply).toMatchObject(outcome);
    }
    expect(await askApp(product, argv)).toMatchObject(printed("hello\n"));
  });

  test("More… says what each width allows, goes back on Escape, and grants it", async () => {
    const reply = askApp(product, ["expr", "length", "abc"]);
    await (await promptOn(display)).click("More…");
    await (await promptOn(display)).press("Escape");
    await (await promptOn(display)).click("More…");
    const widths = await promptOn(display, ["Back", "Exact", "Subcommand", "Program"]);
    expect(await widths.text(/Command/)).toMatch(/^Subcommand +\S+expr length with any further arguments/m);
    expect(zenityOf(app).command).not.toContain("expr");
    await widths.click("Subcommand");
    await (await promptOn(display, ["Back", "10 minutes", "1 hour", "8 hours", "Always"])).click("Always");
    expect(await reply).toMatchObject(printed("3\n"));
    expect(await askApp(product, ["expr", "length", "ab"])).toMatchObject(printed("2\n"));
  });

  test("the CLI can answer a request that waits behind a window, and its answer closes the window", async () => {
    await product.cli(["settings", "set", "approvals.terminal", "true"]);
    const replies = ["one", "two"].map((word) => askApp(product, ["/bin/echo", word]));
    const prompt = await promptOn(display);
    for (const { id } of (await pending(product, 2)).reverse()) await product.cli(["approvals", "allow", id]);
    expect(await Promise.all(replies)).toMatchObject([printed("one\n"), printed("two\n")]);
    await prompt.gone();
    await product.cli(["settings", "set", "approvals.terminal", "false"]);
  });

  test.each(["Escape", "alt+F4"])("once the owner has gone to it, %s denies", async (keys) => {
    const command = traced();
    const reply = askApp(product, command.argv);
    await (await promptOn(display)).press(keys);
    expect(await reply).toMatchObject(refused("user-denied"));
    expect(command.ran()).toBe(false);
  });

  test("what the owner types goes on to their own window and answers nothing", async () => {
    const editor = display.start(["zenity", "--text-info", "--editable", "--title=Editor"]);
    const window = await display.waitForWindow("^Editor$");
    await display.focus(window);
    const command = traced();
    const reply = askApp(product, command.argv);
    let typed = "";
    const typeOn = async () => {
      await display.xdotool("key", "a", "space", "Tab", "Return");
      typed += "a \t\n";
    };
    await waitFor("the banner", () => typeOn().then(async () => (await display.findWindows(BANNER))[0]));
    await typeOn();
    expect(Number(await display.xdotool("getwindowfocus"))).toBe(window);
    const { x, y, width, height } = await display.bounds(window);
    await display.xdotool("mousemove", x + width - 50, y + height - 25, "click", 1);
    expect((await editor.finished()).stdout).toBe(typed);
    await display.xdotool("key", "space", "Return", "Escape");
    expect(zenityOf(app)).toBeUndefined();

    // By the keyboard alone: past Deny and Later to Allow once.
    await display.xdotool("key", ANSWER_KEY);
    await display.focus(await display.waitForWindow(TITLE));
    await display.xdotool("key", "Tab", "Right", "Right", "space");
    expect(await reply).toMatchObject({ ok: true });
    expect(command.ran()).toBe(true);
  });

  test("a click on the banner opens the prompt, and Later or Return goes back to the banner", async () => {
    const reply = askApp(product, traced().argv);
    const { x, y } = await display.bounds(await display.waitForWindow(BANNER));
    await waitFor("the click to count", async () => {
      await display.xdotool("mousemove", x + 9, y + 9, "click", 1);
      return (await display.findWindows(BANNER)).length === 0;
    });
    await (await promptOn(display)).click("Later");
    await (await promptOn(display)).press("Return");
    await display.waitForWindow(BANNER);
    await (await promptOn(display)).click("Deny");
    expect(await reply).toMatchObject(refused("user-denied"));
  });

  test("a denial carries the note that was typed, as text, and the audit has it", async () => {
    const note = "Use <b>staging</b> & $HOME";
    const reply = askApp(product, traced().argv);
    await denyWithNote(display, note);
    const message = `SYSTEM_RUN_DENIED: user denied\nThe owner says: ${note}`;
    expect(await reply).toMatchObject({ error: { refusal: "user-denied", message } });
    const audit = JSON.parse((await product.cli(["audit", "--denied", "--json"])).stdout);
    expect(audit.map(({ reason }) => reason)).toContain(`deny, by the window, with the note: ${note}`);
  });

  test("the CLI's note has a limit, beyond which the request still waits", async () => {
    await product.cli(["settings", "set", "approvals.terminal", "true"]);
    const reply = askApp(product, traced().argv);
    const [{ id }] = await pending(product);
    const deny = (note) => product.cli(["approvals", "deny", id, "--note", note]);
    expect(await deny("x".repeat(1001))).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining("at most 1000"),
    });
    expect(await deny(` ${"é".repeat(1000)} `)).toMatchObject({ exitCode: 0 });
    expect((await reply).error.message).toEndWith(`says: ${"é".repeat(1000)}`);
    await product.cli(["settings", "set", "approvals.terminal", "false"]);
  });

  test("a long command is shown whole, as text, below the other facts, and is not in argv", async () => {
    const word = `<b>é✓</b>${"0123456789".repeat(5000)}`;
    const reply = askApp(product, ["echo", `${word}\nAgent\u202e`, "END"], { sessionKey: "agent:main:chat" });
    const prompt = await promptOn(display);
    const rows = (await prompt.text(/END$/)).split("\n").filter((row) => !/^(Why|Sandbox|Time left) /.test(row));
    expect(rows.slice(0, 4).map((row) => row.split(/ +/))).toEqual([
      ["Directory", product.home],
      ["Program", realpathSync("/bin/echo")],
      ["Agent", "main"],
      ["Session", "agent:main:chat"],
    ]);
    const shown = rows.slice(4).map((row) => row.slice("Command    ".length));
    expect(shown.join("")).toBe(`echo '${word}\\nAgent\\u{202e}' END`);
    expect(rows.filter((row) => row.length > 80)).toEqual([]);
    expect(zenityOf(app).command).not.toContain("0123456789");
    await prompt.press("Escape");
    expect(await reply).toMatchObject(refused("user-denied"));
  });

  test("a withdrawn prompt closes, and only then does the next appear", async () => {
    const command = traced();
    const caller = new AbortController();
    const withdrawn = askApp(product, command.argv, {}, caller.signal).catch(() => {});
    const first = await promptOn(display);
    const reply = askApp(product, ["/bin/echo", "next"]);
    await first.text(/touch/);
    expect(await display.findWindows(TITLE)).toHaveLength(1);
    caller.abort();
    await Promise.all([withdrawn, first.gone()]);
    await (await promptOn(display)).click("Allow once");
    expect(await reply).toMatchObject(printed("next\n"));
    expect(command.ran()).toBe(false);
  });

  test("a zenity that is killed is a failed prompt", async () => {
    const reply = askApp(product, traced().argv);
    await promptOn(display);
    process.kill(zenityOf(app).pid, "SIGKILL");
    expect(await reply).toMatchObject(refused("prompt-failed"));
  });

  const dialog = {
    title: "OpenClaw",
    heading: "Allow <this> & that?",
    body: "",
    buttons: ["a", "b_c", "d", "e", "No"],
  };

  test("a zenity that cannot open its display has not denied", async () => {
    const dialogs = zenityDialogs({ ...display.fullEnv, DISPLAY: undefined });
    await expect(dialogs.ask(dialog, new AbortController().signal)).rejects.toThrow(/without an answer.*display/);
  });

  test("there can be more than three choices", async () => {
    const answer = zenityDialogs(display.fullEnv).ask(dialog, new AbortController().signal);
    await promptOn(display);
    await display.xdotool("key", "Tab", "Right", "Right", "Right", "space");
    expect(await answer).toBe(1);
  });

  test("with a terminal too, both ask and the first answer wins", async () => {
    await using both = await appInTerminal(ASK_ON_MISS, display.env);
    const typed = askApp(both.product, ["/bin/echo", "typed"]);
    await promptOn(display);
    await both.answer("o");
    expect(await typed).toMatchObject(printed("typed\n"));
    expect(await display.findWindows(TITLE)).toEqual([]);

    const clicked = askApp(both.product, ["/bin/echo", "clicked"]);
    await both.until(QUESTION);
    await (await promptOn(display)).click("Deny");
    expect(await clicked).toMatchObject(refused("user-denied"));
    await both.until("answered elsewhere");
  });
});
