import { describe, expect, test } from "bun:test";
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { askApp } from "../../support/exec.ts";
import { LINUX, linuxTest } from "../../support/platform.ts";
import { childrenOf, isRunning } from "../../support/processes.ts";
import { newProduct } from "../../support/product.ts";
import { waitFor } from "../../support/wait.ts";
import { daemon, Host, SECRET, USERS } from "./support.ts";

/** macOS cannot find what has left its session. */
const leftBehind = (onTerm?: string) => (LINUX ? daemon(onTerm) : daemon(onTerm).replace("setsid; ", ""));
/** In one command: whatever appears in /tmp, as other tests' homes do, gives the next command a new runner. */
const serverAndRunner = async (host: Host, onTerm?: string) =>
  (await host.output(`${leftBehind(onTerm)}; echo " $PPID"`)).split(" ").map(Number);
const ends = (pid: number) => waitFor(`process ${pid} to end`, () => !isRunning(pid));
const helpersOf = (host: Host) =>
  childrenOf(host.process.pid).filter(({ command }) => command.includes("runner-child"));

describe.each(USERS)("as %s", (_, uid) => {
  test("new limits hold from the next command, while a server runs on and can be stopped", async () => {
    await using host = new Host(uid);
    const [server, oldRunner] = await serverAndRunner(host);
    const limits = { writable: [join(host.home, "other")] };
    expect((await host.run("touch revoked", { limits })).exitCode).toBe(1);
    await host.output("touch ~/other/allowed", { limits });
    expect(isRunning(server)).toBe(true);
    if (!LINUX) return;
    for (const pid of [server, oldRunner])
      expect((await host.run(`touch /proc/${pid}/root$PWD/revoked`, { limits })).exitCode).toBe(1);
    await host.output(`kill ${server}`, { limits });
    await ends(server);
    expect(readdirSync(host.project)).toEqual([]);
  });

  test("a killed runner fails its command and ends all that it started; the next command works", async () => {
    await using host = new Host(uid);
    const script = `${leftBehind("")} >server; echo $$ >command; kill -KILL $PPID; exec sleep 100`;
    expect((await host.run(script)).code).toBe("runner_lost");
    for (const name of ["server", "command"]) await ends(Number(await host.output(`grep . ${name}`)));
  });

  test("a killed runner also takes along what a finished command left running", async () => {
    await using host = new Host(uid);
    const [server, runner] = await serverAndRunner(host, "");
    process.kill(runner, "SIGKILL");
    await ends(server);
  });

  test("nothing outlives a killed app", async () => {
    await using host = new Host(uid);
    const pids = await serverAndRunner(host, "");
    const TMPDIR = await host.output("echo $TMPDIR");
    const helpers = helpersOf(host).map(({ pid }) => pid);
    host.process.kill("SIGKILL");
    for (const pid of [...pids, ...helpers]) await ends(pid);
    rmSync(TMPDIR, { recursive: true });
  });
});

test("a clean stop lets a server save its work, kills one that will not end, and leaves no files", async () => {
  await using host = new Host();
  const saves = 'select undef, undef, undef, 0.2; print STDERR "bye"; open F, ">saved"; exit';
  const pids = [await host.output(leftBehind(saves)), await host.output(leftBehind(""))].map(Number);
  const TMPDIR = await host.output("echo $TMPDIR");
  await host.stop();
  for (const pid of pids) await ends(pid);
  expect([readdirSync(host.project), existsSync(TMPDIR)]).toEqual([["saved"], false]);
});

test("what appears or is replaced later gets the rights of its place", async () => {
  await using host = new Host();
  const at = (name: string) => join(host.home, name);
  await host.output("true");
  mkdirSync(at(".config/later"), { recursive: true });
  writeFileSync(at(".config/later/key"), SECRET);
  writeFileSync(at(".config/plain"), "new");
  expect((await host.run("cat ~/.config/plain ~/.config/later/key")).stdout).toBe("new");

  rmSync(at(".ssh"), { recursive: true });
  renameSync(at("other"), at(".ssh"));
  expect(await host.run("cat ~/.ssh/notes")).toMatchObject({ exitCode: 1, stdout: "" });

  rmSync(at(".state/workspace"), { recursive: true });
  mkdirSync(at(".state/workspace"));
  await host.output("touch ~/.state/workspace/file");
});

test.each([
  ["other", "other/notes"],
  [".bashrc", ".bashrc"],
  [".state/workspace", "workspace/notes"],
])("%s is hidden once it has been moved into a hidden folder", async (name, file) => {
  await using host = new Host();
  await host.output("echo text >~/.state/workspace/notes");
  renameSync(join(host.home, name), join(host.home, ".ssh", basename(name)));
  expect(await host.run(`cat ~/.ssh/${file}`)).toMatchObject({
    stdout: "",
    stderr: expect.stringMatching(/denied|permitted/),
  });
});

test("the runner has none of our environment, stays for a server, and then leaves no process", async () => {
  await using host = new Host(undefined, { idleMs: 20 });
  const [server, runner] = await serverAndRunner(host);
  if (LINUX && process.geteuid() === 0) expect(await Bun.file(`/proc/${runner}/environ`).text()).toBe("HOME=/\0");
  await host.output("sleep 0.2", { free: true });
  expect([isRunning(server), isRunning(runner)]).toEqual([true, true]);
  await host.output(`kill ${server}`);
  await ends(runner);
  await waitFor("the sandbox's processes to end", () => helpersOf(host).length === 0);
  expect(await host.output("echo again")).toBe("again");
});

test("a command that stops its runner does not escape its timeout", async () => {
  await using host = new Host();
  const script = "echo $$ >pid; sleep 0.1; kill -STOP $PPID; exec sleep 100";
  expect((await host.run(script, { timeoutMs: 1000 })).code).toBe("runner_lost");
  await ends(Number(await host.output("cat pid")));
});

linuxTest("a killed keeper is replaced", async () => {
  await using host = new Host();
  await host.output("true");
  const [keeper] = helpersOf(host);
  await host.output(`kill -KILL ${keeper.pid}`);
  expect(await host.output("echo new", { limits: { network: false } })).toBe("new");
});

test("a sandbox that cannot start runs nothing", async () => {
  await using host = new Host(undefined, { program: "/usr/bin/false" });
  expect((await host.run("touch ran")).code).toBe("no_sandbox");
  expect(readdirSync(host.project)).toEqual([]);
});

linuxTest("the real app's watchdog ends what a stopped runner cannot", async () => {
  await using product = newProduct();
  const app = await product.startApp();
  const reply = await askApp(product, ["/bin/sh", "-c", `${daemon("")}; echo " $PPID"`], { cwd: "/" });
  const [server, runner] = /"stdout":"(\d+) (\d+)/.exec(JSON.stringify(reply)).slice(1).map(Number);
  expect(runner).not.toBe(app.pid);
  process.kill(runner, "SIGSTOP");
  process.kill(app.pid, "SIGKILL");
  await ends(server);
  await ends(runner);
});
