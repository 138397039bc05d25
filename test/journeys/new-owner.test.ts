// The steps of docs/controls.md, as a new owner takes them. The Gateway and its agent are real; the model is scripted.
import { expect, test } from "bun:test";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { json, watchIn } from "../policy/grants/support.ts";
import { sharedGateway } from "../support/gateway.ts";
import { execCall } from "../support/harness/upstream/scripted-model.ts";
import { newProduct } from "../support/product.ts";
import { describeWith } from "../support/programs.ts";
import { QUESTION } from "../support/terminal.ts";
import { waitFor } from "../support/wait.ts";

const RULES = '{ rules: [{ decision: "deny", argv: ["git", "push"], reason: "I push myself" }] }\n';

describeWith(["git"], "a new owner", () => {
  test("forbids a command, grants another for ten minutes, cancels a job, and finds it all in the audit", async () => {
    const { gateway, operator, model } = await sharedGateway();
    await using product = newProduct();
    const cwd = join(product.home, "app");
    mkdirSync(cwd);
    const run = (...argv) => Bun.spawnSync(argv, { cwd, env: product.env }).stdout.toString();
    run("git", "init", "--initial-branch=main");
    writeFileSync(join(cwd, "notes.txt"), "");
    async function cli(...args) {
      const { exitCode, stdout, stderr } = await product.cli(args, { cwd, stdin: gateway.token });
      expect({ exitCode, stderr }).toMatchObject({ exitCode: 0 });
      return stdout;
    }

    await product.startApp();
    await cli("primary", "set", "--direct-url", gateway.url, "--token-stdin", "--timeout", "60000");
    for (const [queue, method] of Object.entries({ devices: "device.pair.approve", nodes: "node.pair.approve" })) {
      const command = new RegExp(`openclaw ${queue} approve ([\\w-]+)`);
      const [, requestId] = await waitFor(`${command} in the status`, async () =>
        command.exec((await product.cli(["status"])).stderr),
      );
      await operator.request(method, { requestId });
    }
    const { nodeId } = await operator.waitForNode((await json(product, "status")).node.id);
    async function agent(...commands) {
      const steps = commands.map((command) => execCall(nodeId, command, { workdir: cwd }));
      return (await model.runTurn(operator, steps)).results;
    }

    writeFileSync(join(product.profile.hostDir, "rules.json5"), RULES);
    expect(await agent("git add . && git push")).toEqual([expect.stringContaining("I push myself")]);
    expect(run("git", "ls-files")).toBe("");
    const explained = await cli("policy", "check", "--", "sh", "-c", "git add . && git push");
    for (const fact of ["deny", "I push myself", "rules.json5"]) expect(explained).toContain(fact);

    const config = await Bun.file(product.profile.configPath).json();
    writeFileSync(product.profile.configPath, JSON.stringify({ ...config, tools: { exec: { mode: "ask" } } }));
    await cli("settings", "set", "approvals.terminal", "true");
    await using watch = watchIn(product);
    await watch.until("Waiting for requests");
    const turn = agent("git status --short", "git status --branch");
    await watch.until(QUESTION);
    watch.type("m\r");
    await watch.until("goes back");
    watch.type("2\r");
    await watch.until("goes back");
    watch.type("1\r");
    await watch.until("Waiting for requests");
    expect(await turn).toEqual([expect.stringContaining("?? notes.txt"), expect.stringContaining("On branch main")]);
    expect(await cli("grants", "list")).toContain("git status");

    writeFileSync(join(cwd, "build.log"), "compiling\n");
    const long = agent("tail -f build.log");
    await watch.until(QUESTION);
    watch.type("o\r");
    const { id } = await waitFor("the job", async () => (await json(product, "jobs", "list"))[0]);
    expect(await cli("jobs", "list")).toContain("tail -f build.log");
    const follower = product.start("openclaw-mac", ["jobs", "follow", id]);
    await follower.waitForOutput(/^compiling$/m);
    await cli("jobs", "cancel", id);
    expect((await follower.finished()).stderr).toBe(`Job ${id} was cancelled.\n`);
    expect(await long).toEqual([expect.stringMatching(/compiling.*cancelled/s)]);

    const audit = await cli("audit", "--since", "1h", "--agent", "main");
    const story = [
      /refusal.*I push myself.*git add \. && git push/,
      /answer.*by the CLI.*git status --short/,
      /grant.*git status with any further arguments/,
      /run.*exit 0.*git status --short/,
      /run.*exit 0.*the timed grant.*git status --branch/,
      /answer.*by the CLI.*tail -f/,
      /run.*cancelled by the owner.*tail -f/,
    ];
    expect(audit.trim().split("\n")).toEqual(story.map((line) => expect.stringMatching(line)));
  }, 300_000);
});
