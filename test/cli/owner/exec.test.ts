import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isRunning } from "../../support/processes.ts";
import { newProduct, setPolicy } from "../../support/product.ts";
import { waitFor } from "../../support/wait.ts";

const FULL = { defaults: { security: "full", ask: "off" } };

describe("with the app running", () => {
  const product = newProduct();
  const exec = (args, launch?) => product.cli(["exec", "--no-launch", ...args], launch);
  const shell = (script) => ["--", "sh", "-c", script];

  beforeAll(async () => {
    await product.startApp();
    await setPolicy(product, { ...FULL, agents: { guest: { security: "allowlist" }, intern: { security: "deny" } } });
  });
  afterAll(() => product[Symbol.asyncDispose]());

  test("it passes on both streams and the exit status", async () => {
    expect(await exec(shell("echo out; echo err >&2; exit 7"))).toEqual({
      exitCode: 7,
      stdout: "out\n",
      stderr: "err\n",
    });
  });

  test("nothing after -- is parsed, and stdin is empty", async () => {
    const words = ["--help", "--json", "a b", "$HOME", "", "--"];
    expect((await exec(["--", "printf", "[%s]", ...words])).stdout).toBe(words.map((word) => `[${word}]`).join(""));
    expect((await exec(["--", "cat"], { stdin: "not for the command" })).stdout).toBe("");
  });

  test("it runs in the caller's directory, or in --cwd, with --env", async () => {
    const cwd = join(product.home, "project");
    mkdirSync(cwd);
    expect((await exec(["--", "pwd"], { cwd })).stdout).toBe(`${cwd}\n`);
    expect((await exec(["--cwd", "project", "--", "pwd"])).stdout).toBe(`${cwd}\n`);
    expect((await exec(["--env", "A=1=2", "--env", "B=", "--", "printenv", "A", "B"])).stdout).toBe("1=2\n\n");
  });

  test("plain output is whole, and --json is the one capped result", async () => {
    const flood = shell("yes | head -c 3000000");
    expect((await exec(flood)).stdout).toHaveLength(3_000_000);
    const result = JSON.parse((await exec(["--json", ...flood])).stdout);
    expect(result).toMatchObject({ exitCode: 0, success: true, timedOut: false });
    expect(result.stdout).toContain("... (truncated)");
    expect(result.stdout.length).toBeLessThan(1_100_000);
  });

  test.each([
    ["a timeout", ["--timeout", "50", "--", "sleep", "600"], 124, "ended after 50 ms"],
    ["a missing directory", ["--cwd", "/no/such", "--", "true"], 125, "/no/such"],
    ["a filtered variable", ["--env", "LD_PRELOAD=/x.so", "--", "true"], 125, "LD_PRELOAD"],
    ["a blocked variable in the command line", ["--", "env", "LD_PRELOAD=/x.so", "true"], 126, "LD_PRELOAD"],
    ["no command", [], 125, 'after "--"'],
    ["a denied agent", ["--agent", "intern", "--", "true"], 126, "security=deny"],
    ["an unlisted program", ["--agent", "guest", "--", "true"], 126, "allowlist miss"],
    ["a missing program", ["--", "no-such-program"], 127, "no-such-program"],
    ["a signal", shell("kill -TERM $$"), 143, ""],
  ])("%s has its own status", async (_, args, exitCode, phrase) => {
    expect(await exec(args)).toEqual({ exitCode, stdout: "", stderr: expect.stringContaining(phrase) });
  });

  test("Ctrl-C ends the command", async () => {
    const cli = product.start("openclaw-mac", ["exec", ...shell("echo $$; exec sleep 600")]);
    const pid = Number((await cli.waitForOutput(/\d+\n/))[0]);
    process.kill(cli.pid, "SIGINT");
    expect((await cli.exited).signal).toBe("SIGINT");
    await waitFor("the command to end", () => !isRunning(pid));
  });

  test("the running app follows exec.path", async () => {
    mkdirSync(join(product.home, "tools"));
    writeFileSync(join(product.home, "tools/brewed"), "#!/bin/sh\necho found\n", { mode: 0o755 });
    expect((await exec(["--", "brewed"])).exitCode).toBe(127);
    await product.cli(["settings", "set", "exec.path", "~/tools"]);
    expect((await exec(["--", "brewed"])).stdout).toBe("found\n");
  });
});

test("with the app stopped, --no-launch runs nothing", async () => {
  const product = newProduct();
  await setPolicy(product, FULL);
  const { exitCode, stderr } = await product.cli(["exec", "--json", "--no-launch", "--", "touch", "marker"]);
  expect([exitCode, JSON.parse(stderr).error.code]).toEqual([125, "unreachable"]);
  expect(existsSync(join(product.home, "marker"))).toBe(false);
});

test("several callers at once start one app, which outlives them", async () => {
  const product = newProduct();
  await setPolicy(product, FULL);
  const calls = await Promise.all([1, 2, 3].map(() => product.cli(["exec", "--", "sh", "-c", "echo $PPID"])));
  const apps = [...new Set(calls.map(({ stdout }) => Number(stdout)))];
  try {
    expect(apps.map(isRunning)).toEqual([true]);
    expect(readFileSync(join(product.profile.hostDir, "app.log"), "utf8")).toContain("Ready.");
  } finally {
    for (const pid of apps.filter((pid) => pid > 1)) process.kill(pid);
  }
});
