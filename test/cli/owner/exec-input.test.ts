// What `exec` does before and beside its command's output: input, waiting for an answer, and a missing program.
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "bun:test";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { json, pending } from "../../policy/grants/support.ts";
import { ASK_ON_MISS } from "../../support/exec.ts";
import { binaryPath } from "../../support/harness/product.ts";
import { newProduct, setPolicy } from "../../support/product.ts";
import { scratchDir } from "../../support/scratch.ts";
import { writeSettings } from "../../support/settings.ts";
import { waitFor } from "../../support/wait.ts";

const CLI = binaryPath("openclaw-mac");
const product = newProduct();
const exec = (args, stdin) => product.cli(["exec", ...args], { stdin });
const spawnExec = (args, stdin) =>
  Bun.spawn([CLI, "exec", ...args], { env: product.env, cwd: product.home, stdin, stderr: "pipe" });

beforeAll(async () => {
  writeSettings(product.profile, { "approvals.terminal": true, "approvals.timeoutSeconds": 120 });
  await product.startApp();
});
beforeEach(() => setPolicy(product, {}));
afterAll(() => product[Symbol.asyncDispose]());

describe.each([[["--stdin"]], [["--stdin", "--confined"]]])("exec %j", (flags) => {
  test("passes on more than any message holds, byte for byte, while the output comes back", async () => {
    const bytes = Buffer.alloc(24 * 1024 * 1024 + 1, crypto.getRandomValues(new Uint8Array(4099)));
    await using cli = spawnExec([...flags, "--", "cat", "/dev/stdin"], new Blob([bytes]));
    expect([Bun.hash(await cli.stdout.bytes()), await cli.exited]).toEqual([Bun.hash(bytes), 0]);
    expect((await exec([...flags, "--", "wc", "-c"], "")).stdout.trim()).toBe("0");
    expect(JSON.parse((await exec([...flags, "--json", "--", "cat"], "é")).stdout).stdout).toBe("é");
  });

  test("passes a line on at once, and ends with its command while the input is still open", async () => {
    await using cli = spawnExec([...flags, "--", "head", "-n", "1"], "pipe");
    cli.stdin.write("first\n");
    await cli.stdin.flush();
    expect([await cli.stdout.text(), await cli.exited]).toEqual(["first\n", 0]);
  });

  test("an endless input that is not read holds up neither the exit nor the timeout", async () => {
    await using closes = spawnExec([...flags, "--", "sh", "-c", "exec <&-; exit 3"], Bun.file("/dev/zero"));
    await using waits = spawnExec([...flags, "--timeout", "300", "--", "sleep", "600"], Bun.file("/dev/zero"));
    expect([await closes.exited, await waits.exited]).toEqual([3, 124]);
  });

  test("a caller that is killed does not look like the end of the input", async () => {
    const committed = join(scratchDir(), "committed");
    await using cli = spawnExec([...flags, "--", "sh", "-c", `cat; : >${committed}`], "pipe");
    cli.stdin.write("half");
    await cli.stdin.flush();
    await cli.stdout.getReader().read();
    cli.kill("SIGKILL");
    await waitFor("the command's end", async () => (await json(product, "jobs", "list")).length === 0);
    expect(existsSync(committed)).toBe(false);
  });
});

test("without --stdin the input is empty", async () => {
  expect(await exec(["--", "cat"], "unread")).toMatchObject({ exitCode: 0, stdout: "" });
});

test("a shell that reads its commands from the input gets past neither a rule nor the allowlist", async () => {
  const viaShell = () => exec(["--stdin", "--", "sh"], "echo ran");
  expect((await viaShell()).stdout).toBe("ran\n");
  const rules = join(product.profile.hostDir, "rules.json5");
  writeFileSync(rules, JSON.stringify({ rules: [{ decision: "deny", argv: ["echo"] }] }));
  const underRule = viaShell();
  const [question] = await pending(product);
  await json(product, "approvals", "deny", question.id);
  rmSync(rules);
  expect([question.rule, await underRule]).toMatchObject([
    expect.stringContaining("echo"),
    { exitCode: 126, stdout: "" },
  ]);
  await setPolicy(product, {
    defaults: { security: "allowlist", ask: "off" },
    agents: { main: { allowlist: ["sh"] } },
  });
  expect(await viaShell()).toMatchObject({ exitCode: 126, stdout: "" });
});

test("it says when it waits for an answer, but leaves stderr to a failure under --json", async () => {
  await setPolicy(product, ASK_ON_MISS);
  const waiting = product.start("openclaw-mac", ["exec", "--", "uname"]);
  await waiting.waitForOutput(/Waiting for an answer/);
  await json(product, "approvals", "allow", (await pending(product))[0].id);
  expect(await waiting.finished()).toMatchObject({ exitCode: 0, stdout: expect.not.stringContaining("Waiting") });

  const quiet = exec(["--json", "--", "uname"]);
  await json(product, "approvals", "deny", (await pending(product))[0].id);
  expect(JSON.parse((await quiet).stderr).error.code).toBe("refused");
});

test("a program that does not exist gives 127 under any policy that could run it, and nobody is asked", async () => {
  for (const defaults of [{}, { ask: "always" }, ASK_ON_MISS.defaults, { security: "allowlist", ask: "off" }]) {
    await setPolicy(product, { defaults });
    for (const program of ["no-such-program", "./no/such/file"])
      expect(await exec(["--", program, "x"])).toEqual({
        exitCode: 127,
        stdout: "",
        stderr: `openclaw-mac: ${program}: not found\n`,
      });
  }
  await setPolicy(product, { defaults: { security: "deny" } });
  expect((await exec(["--", "no-such-program"])).exitCode).toBe(126);
});
