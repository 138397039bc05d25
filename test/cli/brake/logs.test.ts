import { expect, test } from "bun:test";
import { appendFileSync, chmodSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { appLogPath } from "../../../src/api/launch.ts";
import { LogFile, MAX_LOG_BYTES } from "../../../src/base/log-file.ts";
import { binaryPath } from "../../support/harness/product.ts";
import { newProduct } from "../../support/product.ts";
import { waitFor } from "../../support/wait.ts";

test("the log is bounded and private, and a follower misses nothing across rotations", async () => {
  await using product = newProduct();
  expect(await product.cli(["logs", "--json"])).toEqual({ exitCode: 0, stdout: "[]\n", stderr: "" });
  const follower = product.start("openclaw-mac", ["logs", "--follow"]);
  const path = appLogPath(product.profile);
  const file = new LogFile(path);
  const lines = Array.from({ length: 10 }, (_, at) => `${at} ${"é".repeat(MAX_LOG_BYTES / 7)}\n`);
  for (const [at, line] of lines.entries()) {
    file.append(line);
    if (at === 0) chmodSync(path, 0o644);
    if (at % 3 === 0) await waitFor(`line ${at}`, () => follower.printed.stdout.endsWith(line));
  }
  expect(follower.printed.stdout === lines.join("")).toBe(true);
  const { hostDir } = product.profile;
  const kept = readdirSync(hostDir).map((name) => statSync(join(hostDir, name)));
  expect(kept.map(({ size, mode }) => size <= MAX_LOG_BYTES && mode & 0o777)).toEqual([0o600, 0o600]);
  expect((await product.cli(["logs"])).stdout.match(/^\d/gm)).toEqual(["6", "7", "8", "9"]);
  expect((await product.cli(["logs", "--lines", "2"])).stdout.match(/^\d/gm)).toEqual(["8", "9"]);
});

test("the log has why the app could not start, and a terminal gets it escaped", async () => {
  const product = newProduct();
  mkdirSync(join(product.profile.profileDir, "mac-control.sock"), { recursive: true, mode: 0o700 });
  expect((await product.cli(["daemon", "--headless"])).exitCode).toBe(3);
  appendFileSync(appLogPath(product.profile), "crash \x1b[2J");
  expect(JSON.parse((await product.cli(["logs", "--json", "--lines", "2"])).stdout)).toEqual([
    { time: expect.any(String), level: "error", message: expect.stringContaining("mac-control.sock") },
    { message: "crash \x1b[2J" },
  ]);
  let screen = "";
  const terminal = { data: (_, bytes) => (screen += Buffer.from(bytes)) };
  const shown = Bun.spawn([binaryPath("openclaw-mac"), "logs"], { env: product.env, terminal });
  await waitFor("the last line", () => /crash.*\r\n/.test(screen));
  shown.terminal.close();
  expect(screen).toContain("crash \\u{1b}[2J");
});
