import { afterAll, beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import { CLICK_GUARD_MS } from "../../../src/desktop/desktop.ts";
import { GNUSTEP_PROGRAMS } from "../../ffi/gnustep.ts";
import { DISPLAY_PROGRAMS, startDisplay, type TestDisplay } from "../../support/display.ts";
import { ASK_ON_MISS, askApp, traced } from "../../support/exec.ts";
import type { Product, Running } from "../../support/harness/product.ts";
import { newProduct, setPolicy } from "../../support/product.ts";
import { describeWith } from "../../support/programs.ts";
import { scratchDir } from "../../support/scratch.ts";
import { waitFor } from "../../support/wait.ts";

describeWith([...DISPLAY_PROGRAMS, ...GNUSTEP_PROGRAMS], "the app beside AppKit's loop, on GNUstep", () => {
  // GNUstep gives its icon a window of this name, which must not be the prompt's.
  const outfile = join(scratchDir(), "App");
  let display: TestDisplay;
  let product: Product;
  let app: Running;
  // With an argument, as launchd starts it.
  const start = (env = {}) => display.start([outfile, "daemon"], { env: { HOME: product.home, ...env } });

  async function prompt(signal?) {
    const command = traced();
    const reply = askApp(product, command.argv, {}, signal);
    const window = await display.waitForWindow("^OpenClaw$");
    await display.focus(window);
    // Nothing outside the process shows when its buttons begin to work.
    await Bun.sleep(2 * CLICK_GUARD_MS);
    return { ...command, reply, window };
  }

  const gone = () => waitFor("the prompt to go", async () => (await display.findWindows("^OpenClaw$")).length === 0);

  beforeAll(async () => {
    const entrypoints = ["main.ts", "service-thread.ts"].map((file) => join(import.meta.dir, "fixtures/app", file));
    // With the flags of a release, under which the Worker must be found and run too.
    const compile = { outfile, trim: true, execArgv: ["--disallow-code-generation-from-strings=strict"] };
    await Bun.build({ entrypoints, compile, format: "esm", splitting: true, minify: true, bytecode: true });
    display = await startDisplay();
    product = newProduct();
    await setPolicy(product, ASK_ON_MISS);
    app = start();
    await app.waitForOutput(/ Ready\.$/m);
  });
  afterAll(() => display?.stop());

  test("a socket answers while a button is held, and its release runs the command", async () => {
    const { window, reply, ran } = await prompt();
    const { x, y, width, height } = await display.bounds(window);
    await display.xdotool("mousemove", x + width - 425, y + height - 36, "mousedown", 1);
    expect(await product.cli(["status", "--no-launch"])).toMatchObject({ exitCode: 0 });
    expect(ran()).toBe(false);
    await display.xdotool("mouseup", 1);
    expect(await reply).toMatchObject({ ok: true });
    expect(ran()).toBe(true);
    await gone();
  });

  test.each(["Return", "Escape"])("%s denies", async (key) => {
    const { reply } = await prompt();
    await display.xdotool("key", key);
    expect(await reply).toMatchObject({ error: { reason: "user-denied" } });
    await gone();
  });

  test("a prompt goes when its caller does", async () => {
    const caller = new AbortController();
    const { reply, ran } = await prompt(caller.signal);
    caller.abort();
    await reply.catch(() => {});
    await gone();
    expect(ran()).toBe(false);
  });

  test("a second copy names the first and exits with 0", async () => {
    const stderr = expect.stringContaining(`It is process ${app.pid}`);
    expect(await start().finished()).toMatchObject({ exitCode: 0, stderr });
  });

  test("a crash of the service ends the process and says why", async () => {
    const stderr = expect.stringContaining("The app crashed: on purpose");
    expect(await start({ CRASH: "1", HOME: scratchDir() }).finished()).toMatchObject({ exitCode: 3, stderr });
  });

  test("SIGTERM drains and exits with 0", async () => {
    process.kill(app.pid, "SIGTERM");
    expect(await app.finished()).toMatchObject({ exitCode: 0, stderr: expect.stringContaining("Stopping.") });
  });
});
