// If the demo rebuilds dist/, it does so from the same source and by renaming, which other tests cannot notice.
import { expect, test } from "bun:test";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { binaryPath, Running } from "../support/harness/product.ts";
import { childrenOf, isRunning } from "../support/processes.ts";
import { describeWith } from "../support/programs.ts";
import { scratchDir } from "../support/scratch.ts";
import { waitFor } from "../support/wait.ts";

const ROOT = join(import.meta.dir, "../..");

const descendantsOf = (pid) => childrenOf(pid).flatMap((child) => [child, ...descendantsOf(child.pid)]);

async function expectNothingLeft(processes, stderr) {
  const scratch = /\/tmp\/oc-demo-\w+/.exec(stderr)[0];
  expect(existsSync(scratch)).toBe(false);
  // A watchdog ends just after its parent.
  const left = () => processes.filter(({ pid }) => isRunning(pid));
  await waitFor(
    () => `the end of ${JSON.stringify(left())}`,
    () => left().length === 0,
  );
}

describeWith(["ps"], "npm start", () => {
  test("runs the given command in the user's directory, exits as it did and leaves nothing", async () => {
    const cwd = scratchDir();
    const script = 'touch started; until [ -e go ]; do sleep 0.05; done; echo "$1"; echo complaint >&2; exit 7';
    // The install before it is skipped: it would use the network, and the tests run on its result.
    const npm = ["npm", "--prefix", ROOT, "--silent", "--ignore-scripts", "--no-update-notifier", "start"];
    const demo = new Running([...npm, "--", "sh", "-c", script, "sh", "two  words $HOME"], { cwd, env: process.env });
    await waitFor(
      () => `the command, after:\n${demo.output()}`,
      () => existsSync(join(cwd, "started")) || !isRunning(demo.pid),
      110_000,
    );
    const processes = descendantsOf(demo.pid);
    writeFileSync(join(cwd, "go"), "");

    const { exitCode, stdout, stderr } = await demo.finished();
    expect(stderr).toMatch(/real Gateway.*the app.*approved node.*exited with 7.*\ncomplaint\n.*Stopping/s);
    expect(stderr).toMatch(
      /complaint.*The sandbox refused: .*(Permission denied|not permitted).*notes.txt is back: A day's work/s,
    );
    expect({ exitCode, stdout }).toEqual({ exitCode: 7, stdout: "two  words $HOME\n" });
    const app = processes.find(({ command }) => command.includes(binaryPath("OpenClaw")));
    expect(processes.map(({ command }) => command).join("\n")).toContain("openclaw-mac node run");
    expect(stderr).toContain(`Process ${app.pid} serves`);
    await expectNothingLeft(processes, stderr);
  });

  test("Ctrl-C while the Gateway starts leaves nothing", async () => {
    const demo = new Running([process.execPath, "scripts/demo.ts"], { cwd: ROOT, env: process.env });
    await demo.waitForOutput(/Starting the real Gateway/);
    const processes = await waitFor("the Gateway's process", () => {
      const found = descendantsOf(demo.pid);
      return found.some(({ command }) => /openclaw(\.mjs|-gateway|$)/.test(command)) && found;
    });
    process.kill(-demo.pid, "SIGINT");

    const { exitCode, stdout, stderr } = await demo.finished();
    expect({ exitCode, stdout }).toEqual({ exitCode: 130, stdout: "" });
    expect(stderr).toContain("Stopped by SIGINT.");
    await expectNothingLeft(processes, stderr);
  });
});
