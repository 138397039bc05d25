// The README from top to bottom, with the real Gateway, its agent and a real X server. The Gateway is this file's own,
// since setup changes its config.
import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { denyWithNote, PROMPT_PROGRAMS } from "../app/prompts/window.ts";
import { newOwner } from "../setup/support.ts";
import { startDisplay } from "../support/display.ts";
import { mergeConfig, startGateway } from "../support/harness/upstream/gateway.ts";
import { ScriptedModel } from "../support/harness/upstream/scripted-model.ts";
import { newProduct } from "../support/product.ts";
import { describeWith } from "../support/programs.ts";
import { scratchDir } from "../support/scratch.ts";
import { waitFor } from "../support/wait.ts";

const TURN_MS = 200_000;

describeWith(PROMPT_PROGRAMS, "an owner's first day", () => {
  test("sets up, keeps their keys, takes a change back, says no, sees the agent at the screen and stops it", async () => {
    await using held = new AsyncDisposableStack();
    const model = held.adopt(new ScriptedModel(), (it) => it.stop());
    const config = mergeConfig(model.config, { tools: null });
    const gateway = held.adopt(await startGateway({ stateDir: scratchDir(), config }), (it) => it.stop());
    const display = held.use(await startDisplay());
    const owner = held.use(newOwner(newProduct(display.env)));
    const [project, notes, key] = ["app", "app/notes.txt", ".ssh/id_ed25519"].map((path) => join(owner.home, path));
    for (const file of [notes, key]) {
      mkdirSync(dirname(file));
      writeFileSync(file, file === key ? "a made-up key" : "a day's work");
    }
    const agent = async (...commands) => {
      const steps = commands.map((command) => ({ name: "exec", arguments: { command, workdir: project } }));
      return (await model.runTurn(gateway.operator, steps, TURN_MS)).results;
    };

    const flags = ["--direct-url", gateway.url, "--token-stdin", "--no-service", "--folder", project];
    expect((await owner.setup(flags, gateway.token)).result.ready).toBe(true);

    const [read, written] = await agent("cat ~/.ssh/id_ed25519", "echo x >> ~/.profile", "rm notes.txt");
    expect([read, written]).toEqual(Array(2).fill(expect.stringContaining("The sandbox probably blocked")));
    expect([read.includes("made-up"), existsSync(join(owner.home, ".profile"))]).toEqual([false, false]);
    expect((await owner.json("changes")).changes).toMatchObject([{ agent: "main", removed: [notes] }]);
    await owner.cli(["undo"]);
    expect(readFileSync(notes, "utf8")).toBe("a day's work");

    await owner.cli(["rules", "add", "deny", "--reason", "I push myself", "--", "git", "push"]);
    const turn = agent(
      "git push",
      "# unconfined: I need the key\ncat ~/.ssh/id_ed25519",
      "sleep 600 >/dev/null 2>&1 &",
    );
    await denyWithNote(display, "Ask me tomorrow");
    expect((await turn).slice(0, 2)).toEqual(["I push myself", "Ask me tomorrow"].map(expect.stringContaining));
    const [server] = await owner.json("jobs", "list");
    expect(server).toMatchObject({ background: true, confined: true });
    expect(await owner.json("jobs", "cancel", server.id)).toMatchObject({ state: "cancelled" });

    await gateway.operator.invoke((await owner.json("status")).node.id, "screen.snapshot", {});
    await display.waitForWindow("OpenClaw is using this screen");
    await display.xdotool("key", "ctrl+alt+shift+p");
    await waitFor("the pause", async () => (await owner.json("status")).paused);
    expect(await owner.json("restart")).toMatchObject({ running: true, paused: true });
    expect((await owner.cli(["exec", "--", "true"])).exitCode).toBe(126);
    await owner.cli(["resume"]);
    expect((await owner.cli(["exec", "--stdin", "--", "cat"], { stdin: "again" })).stdout).toBe("again");

    const refused = await owner.json("audit", "--denied", "--agent", "main", "--grep", "git push");
    expect(refused).toMatchObject([{ reason: expect.stringContaining("I push myself") }]);
    await owner.cli(["stop"]);
    expect(await owner.json("status")).toEqual({ stopped: true });
    expect((await owner.cli(["logs"])).stdout).not.toContain(gateway.token);
  }, 400_000);
});
