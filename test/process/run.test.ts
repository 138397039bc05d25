import { afterAll, describe, expect, test } from "bun:test";
import { existsSync, readdirSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Sandbox } from "../../src/confine/sandbox.ts";
import { KEPT_BYTES, TRUNCATION_MARK } from "../../src/process/capture.ts";
import { runCommand } from "../../src/process/run.ts";
import { PROGRAM } from "../confine/sandbox/support.ts";
import { isRunning } from "../support/processes.ts";
import { scratchDir } from "../support/scratch.ts";
import { waitFor } from "../support/wait.ts";

const sandbox = new Sandbox({ program: PROGRAM });
const limits = { writable: [realpathSync("/tmp")], readOnly: [], hidden: [], visible: [], network: true };
afterAll(() => sandbox.stop());

describe.each([
  ["plain", runCommand],
  ["confined", (options) => sandbox.run(options, limits)],
])("%s", (_, start) => {
  const run = (script, options = {}) =>
    start({
      argv: ["sh", "-c", script],
      cwd: "/",
      env: { PATH: process.env.PATH },
      signal: new AbortController().signal,
      ...options,
    });

  test("gives the exit code and both streams, which can be opened by name; stdin is empty", async () => {
    const cwd = scratchDir();
    const result = await run("cat; pwd >/dev/stdout; echo err >/dev/stderr; exit 3", { cwd });
    expect(result).toStrictEqual({ exitCode: 3, timedOut: false, stdout: `${cwd}\n`, stderr: "err\n" });
  });

  test("a signal is reported in place of an exit code", async () => {
    expect(await run("kill -KILL $$")).toStrictEqual({ signal: "SIGKILL", timedOut: false, stdout: "", stderr: "" });
  });

  test("a launch error is thrown with its code, and no run leaves a descriptor open", async () => {
    await run("true");
    const before = readdirSync("/dev/fd").length;
    for (let n = 0; n < 20; n++) {
      expect(await run("", { argv: ["/no/such/program"] }).catch((error) => error.code)).toBe("ENOENT");
      await run("echo hi");
    }
    await waitFor("descriptors to close", () => readdirSync("/dev/fd").length <= before);
  });

  test("a timeout ends the whole group and returns the output so far", async () => {
    const result = await run("sleep 100 & echo $!; wait", { timeoutMs: 500 });
    expect(result).toMatchObject({ timedOut: true, signal: "SIGTERM", stdout: expect.stringMatching(/^\d+\n$/) });
    expect(isRunning(Number(result.stdout))).toBe(false);
  });

  test.each([0, 2 ** 40])("a timeout of %d ms does not fire at once", async (timeoutMs) => {
    expect(await run("sleep 0.05", { timeoutMs })).toMatchObject({ exitCode: 0, timedOut: false });
  });

  test("an abort ends the group before it rejects, even while the consumer is stuck", async () => {
    const [aborter, reason] = [new AbortController(), new Error("cancelled")];
    let pid: number;
    const onOutput = (_, bytes) => {
      pid = Number(Buffer.from(bytes).toString());
      aborter.abort(reason);
      return new Promise(() => {});
    };
    const running = run("trap '' TERM; sleep 100 & echo $!; wait", { signal: aborter.signal, onOutput });
    expect(await running.catch((error) => error)).toBe(reason);
    expect(isRunning(pid)).toBe(false);
  });

  test("a consumer that fails ends the command", async () => {
    const onOutput = (_, bytes) => Promise.reject(Number(Buffer.from(bytes).toString()));
    const pid = await run("echo $$; exec sleep 100", { onOutput }).catch((thrown) => thrown);
    expect(pid).toBeNumber();
    expect(isRunning(pid)).toBe(false);
  });

  test("long output keeps its start and its end, while the consumer sees all of it", async () => {
    let seen = 0;
    const onOutput = async (_, bytes) => {
      seen += bytes.length;
    };
    const { stdout } = await run("printf start; head -c 50000000 /dev/zero; printf end", { onOutput });
    expect(stdout.replaceAll("\0", "")).toBe(`start${TRUNCATION_MARK}end`);
    expect([stdout.length, seen]).toEqual([2 * KEPT_BYTES + TRUNCATION_MARK.length, 50_000_008]);
  });

  test("a stalled consumer holds the command back", async () => {
    const cwd = scratchDir();
    const options = {
      cwd,
      timeoutMs: 500,
      onOutput: () => waitFor("the timeout", () => existsSync(join(cwd, "ended"))),
    };
    const result = await run("trap 'touch ended' TERM; head -c 5000000 /dev/zero && touch finished", options);
    expect([result.timedOut, readdirSync(cwd)]).toEqual([true, ["ended"]]);
  });

  const inBash = (script, options = {}) => run("", { argv: ["bash", "-c", script], ...options });

  test.concurrent.each([
    "echo late > >(sleep 0.3; cat)",
    "exec > >(sleep 0.3; tee /dev/null); echo late",
    "echo late > >(cat | (sleep 0.3; cat))",
    "echo late > >(read word; sleep 0.3; echo $word)",
    "sleep 10 & echo late > >(sleep 0.3; cat)",
  ])("a slow filter's output is kept: %s", async (script) => {
    expect(await inBash(script)).toMatchObject({ exitCode: 0, stdout: "late\n" });
  });

  test.concurrent.each(["{ JOB; } &", "{ JOB; } | cat &", "exec > >(cat); { JOB; } &"])(
    "what is no filter is not waited for: %s",
    async (form) => {
      expect((await inBash(`echo now; ${form.replace("JOB", "sleep 3; echo late")}`)).stdout).toBe("now\n");
    },
  );

  test.concurrent("a filter that never ends is left running, at the latest when the time is up", async () => {
    const result = await inBash("true > >(sh -c 'echo $PPID'; sleep 4; echo late; exec sleep 10)", { timeoutMs: 1000 });
    expect(result).toMatchObject({ exitCode: 0, timedOut: false, stdout: expect.stringMatching(/^\d+\n$/) });
    expect(isRunning(Number(result.stdout))).toBe(true);
  });

  test("a background child holds up nothing, and can go on writing", async () => {
    const cwd = scratchDir();
    const background =
      "until [ -e go ]; do sleep 0.02; done; head -c 5000000 /dev/zero && echo more >&2 && touch wrote";
    expect(await run(`(${background}) & echo started`, { cwd })).toMatchObject({ exitCode: 0, stdout: "started\n" });
    writeFileSync(join(cwd, "go"), "");
    await waitFor("the background child to finish writing", () => existsSync(join(cwd, "wrote")));
  });

  test("a slow consumer loses nothing to a background child that holds the pipe", async () => {
    const script = "sleep 100 & echo $! >&2; for n in 1 2 3 4 5; do head -c 40000 /dev/zero; sleep 0.01; done";
    const { stdout, stderr } = await run(script, { onOutput: () => Bun.sleep(120) });
    process.kill(Number(stderr));
    expect(stdout).toHaveLength(200_000);
  });

  test("a background child that never stops writing does not hold up the result", async () => {
    const { exitCode, stderr } = await run("yes & echo $! >&2", { onOutput: () => Bun.sleep(1) });
    expect([exitCode, isRunning(Number(stderr))]).toEqual([0, true]);
    process.kill(Number(stderr));
  });

  test("a cancel leaves a result, and tells whether it came in time", async () => {
    let cancel: () => Promise<boolean>;
    let inTime: Promise<boolean>;
    const onSpawn = (given) => {
      cancel = given;
    };
    const onOutput = async () => {
      inTime = cancel();
    };
    const result = await run("echo so far; sleep 100", { onSpawn, onOutput });
    expect(result).toStrictEqual({
      signal: "SIGTERM",
      timedOut: false,
      cancelled: true,
      stdout: "so far\n",
      stderr: "",
    });
    expect(await inTime).toBe(true);
    await run("true", { onSpawn });
    expect(await cancel()).toBe(false);
  });

  test("a command has its name, a large environment, default signals and only three descriptors", async () => {
    const env = Object.fromEntries([..."abcd"].map((name) => [name, "é".repeat(30_000)]));
    const script = 'echo "$0 $d"; for fd in 3 4 5 6 7 8 9; do [ -e /dev/fd/$fd ] && echo $fd; done; kill -PIPE $$';
    expect(await run("", { argv: ["/bin/sh", "-c", script], argv0: "named", env })).toMatchObject({
      signal: "SIGPIPE",
      stdout: `named ${env.d}\n`,
    });
  });
});
