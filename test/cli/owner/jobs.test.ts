import { afterAll, beforeAll, expect, test } from "bun:test";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { RecentOutput } from "../../../src/app/jobs/output.ts";
import { exchange } from "../../../src/ipc/client.ts";
import { signEnvelope } from "../../../src/ipc/envelope.ts";
import { startAppNode } from "../../support/app-node.ts";
import { askApp, socketOf, stubbornFamily } from "../../support/exec.ts";
import { binaryPath } from "../../support/harness/product.ts";
import { newProduct } from "../../support/product.ts";
import { scratchDir } from "../../support/scratch.ts";
import { waitFor } from "../../support/wait.ts";

const CLI = binaryPath("openclaw-mac");
const MIB = 1024 * 1024;
const product = newProduct();
beforeAll(() => product.startApp());
afterAll(() => product[Symbol.asyncDispose]());

const listed = async (of = product) => JSON.parse((await of.cli(["jobs", "list", "--json"])).stdout);
const jobWith = (text, of = product) =>
  waitFor("the job", async () => (await listed(of)).find(({ command }) => command.includes(text)));

/** A file by which a test and a shell tell each other to go on. */
function flag() {
  const path = join(scratchDir(), "flag");
  return {
    path,
    awaited: `until [ -e ${path} ]; do sleep 0.01; done`,
    raise: () => writeFileSync(path, ""),
    raised: () => existsSync(path),
  };
}

const pipeline = (script) => Bun.spawn(["/bin/sh", "-c", script], { env: product.env, stderr: "pipe" });

test("a job is listed, followed from its recent output to its end, and then gone", async () => {
  const [printed, go] = [flag(), flag()];
  const script = `seq 100000; touch ${printed.path}; ${go.awaited}; echo live; echo oops >&2; exit 5`;
  const run = askApp(product, ["/bin/sh", "-c", script]);
  const job = await jobWith(go.path);
  expect(job).toMatchObject({ agent: "main", cwd: product.home });
  expect((await product.cli(["jobs"])).stdout).toContain(`\n${job.id}\t`);
  await waitFor("its first output", printed.raised);

  const follower = product.start("openclaw-mac", ["jobs", "follow", ` ${job.id.toUpperCase()}`]);
  await follower.waitForOutput(/^100000$/m);
  go.raise();
  const { exitCode, stdout, stderr } = await follower.finished();
  const whole = (await run).payload.stdout;
  const skipped = Number(/(\d+) bytes skipped/.exec(stderr)[1]);
  expect([exitCode, stdout]).toEqual([0, whole.slice(skipped)]);
  expect(stderr).toEndWith(`oops\nJob ${job.id} exited with status 5.\n`);
  expect(await listed()).toEqual([]);
});

test("a follower that does not read holds nothing up, and is told what it missed", async () => {
  const [attached, read] = [flag(), flag()];
  const run = askApp(product, ["/bin/sh", "-c", `echo; ${attached.awaited}; head -c ${32 * MIB} /dev/zero`]);
  const { id } = await jobWith(attached.path);
  await using follower = pipeline(
    `${CLI} jobs follow ${id} | { read _; touch ${attached.path}; ${read.awaited}; wc -c; }`,
  );
  expect((await run.finally(read.raise)).payload.success).toBe(true);
  const received = Number(await follower.stdout.text());
  const gaps = [...(await follower.stderr.text()).matchAll(/(\d+) bytes skipped/g)];
  expect(received).toBeLessThan(8 * MIB);
  expect(gaps.reduce((sum, [, bytes]) => sum + Number(bytes), received)).toBe(32 * MIB);
});

test("many small writes are bounded too", async () => {
  const output = new RecentOutput();
  for (let count = 0; count < 10_000; count++) output.add("stdout", Uint8Array.of(1));
  output.close();
  const chunks = await Array.fromAsync(output.follow(new AbortController().signal));
  expect([chunks.length, chunks[0].skipped]).toEqual([4096, 10_000 - 4096]);
});

test("on a terminal a job's escape sequences are shown, and Ctrl-C leaves it running", async () => {
  const go = flag();
  const run = askApp(product, ["/bin/sh", "-c", `printf '\\033[2Jdone\\n'; ${go.awaited}`]);
  const { id } = await jobWith(go.path);
  const shown = [];
  const terminal = { data: (_, bytes) => shown.push(Buffer.from(bytes).toString()) };
  await using follower = Bun.spawn([CLI, "jobs", "follow", id], { env: product.env, terminal });
  await waitFor("the output", () => shown.join("").includes("done"));
  follower.kill("SIGINT");
  await follower.exited;
  follower.terminal.close();
  go.raise();
  expect(shown.join("")).toContain("\\u{1b}[2Jdone");
  expect((await run).payload.success).toBe(true);
});

test("cancel returns once the whole group has ended, and the caller learns who ended it", async () => {
  const family = stubbornFamily();
  const caller = product.cli(["exec", "--", ...family.argv]);
  await family.started();
  const { id } = await jobWith("sleep 600");
  expect((await product.cli(["exec", "--", CLI, "jobs", "cancel", id])).stderr).toContain("descends from a command");
  expect(await family.survivors()).toHaveLength(2);

  expect((await product.cli(["jobs", "cancel", id])).stdout).toBe(`Job ${id} was cancelled.\n`);
  expect(await family.survivors()).toEqual([]);
  expect(await caller).toMatchObject({ exitCode: 137, stderr: expect.stringContaining("owner of this machine") });
  for (const verb of ["cancel", "follow"]) {
    const { exitCode, stderr } = await product.cli(["jobs", verb, id, "--json"]);
    expect([exitCode, JSON.parse(stderr).error.code]).toEqual([3, "not_found"]);
  }
});

test("an agent's cancelled command is no success and no denial, even if it exits with 0", async () => {
  await using node = await startAppNode();
  const ready = flag();
  const command = ["/bin/sh", "-c", `trap 'exit 0' TERM; echo partial; touch ${ready.path}; sleep 600 & wait`];
  const reply = node.invoke("system.run", { command });
  await waitFor("the command", ready.raised);
  await node.product.cli(["jobs", "cancel", (await jobWith(ready.path, node.product)).id]);
  expect(await reply).toMatchObject({
    success: false,
    stdout: "partial\n",
    error: expect.stringContaining("cancelled"),
  });
});

test("a slow reader of exec holds the command back, and gets all of its output", async () => {
  const [finished, stalled, read] = [flag(), flag(), flag()];
  const flood = `sh -c 'echo; head -c ${32 * MIB} /dev/zero; touch ${finished.path}'`;
  await using reader = pipeline(`${CLI} exec -- ${flood} | { read _; touch ${stalled.path}; ${read.awaited}; wc -c; }`);
  await waitFor("the reader to stall", stalled.raised);
  // Started later and twice as long, so the first would have finished by now if nothing held it.
  await product.cli(["exec", "--json", "--", "head", "-c", String(64 * MIB), "/dev/zero"]);
  const finishedEarly = finished.raised();
  read.raise();
  expect([finishedEarly, Number(await reader.stdout.text())]).toEqual([false, 32 * MIB]);
});

test("a client that does not ask for a stream gets its result as the first line", async () => {
  const { path, token } = await socketOf(product);
  const envelope = signEnvelope(token, JSON.stringify({ command: ["/bin/echo", "hello"], agentId: "main" }));
  const line = await exchange({ path, request: JSON.stringify({ type: "exec", ...envelope }), maxReplyBytes: MIB });
  expect(JSON.parse(line)).toMatchObject({ type: "exec-res", payload: { stdout: "hello\n" } });
});

test.each([[[]], [["--confined"]]])(
  "a server left in the background is a job until it ends: exec %j",
  async (flags) => {
    const [started, saved, done] = [flag(), flag(), flag()];
    const leave = (script) => product.cli(["exec", ...flags, "--", "sh", "-c", `(${script}) >/dev/null 2>&1 &`]);
    await leave(`trap 'touch ${saved.path}; exit' TERM; touch ${started.path}; sleep 600 & wait`);
    await leave(done.awaited);
    const [server, finite] = await listed();
    expect([server, finite]).toMatchObject(Array(2).fill({ background: true, confined: flags.length > 0 }));
    expect((await product.cli(["jobs"])).stdout).toContain("(background)");

    await waitFor("the server", started.raised);
    expect((await product.cli(["jobs", "cancel", server.id])).stdout).toBe(`Job ${server.id} was cancelled.\n`);
    expect([saved.raised(), await listed()]).toEqual([true, [finite]]);
    done.raise();
    await waitFor("the other to end by itself", async () => (await listed()).length === 0);
  },
);
