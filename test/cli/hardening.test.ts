import { describe, expect, test } from "bun:test";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Running } from "../support/harness/product.ts";
import { newProduct } from "../support/product.ts";

/** A home with a script that leaves a marker when it runs. */
function baited() {
  const product = newProduct();
  const [script, marker] = [join(product.home, "other.js"), join(product.home, "marker")];
  writeFileSync(script, `require("node:fs").writeFileSync(${JSON.stringify(marker)}, "")`);
  return { product, script, ran: () => existsSync(marker) };
}

test("the bait works on Bun itself", async () => {
  const { product, script, ran } = baited();
  writeFileSync(join(product.home, "bunfig.toml"), `preload = ["${script}"]`);
  await new Running([process.execPath, "-e", "0"], { cwd: product.home }).exited;
  expect(ran()).toBe(true);
});

describe.each(["openclaw-mac", "OpenClaw"])("%s runs no other code", (binary) => {
  test("through BUN_BE_BUN", async () => {
    const { product, script, ran } = baited();
    const { exitCode } = await product.start(binary, [script], { env: { BUN_BE_BUN: "1" } }).finished();
    expect([ran(), exitCode === 0]).toEqual([false, false]);
  });

  test("through BUN_OPTIONS", async () => {
    const { product, script, ran } = baited();
    const env = { BUN_OPTIONS: `--preload ${script}` };
    const { exitCode } = await product.start(binary, ["settings"], { env }).finished();
    expect([ran(), exitCode === 0]).toEqual([false, false]);
  });

  test("and loads no secret into a heap dump that BUN_OPTIONS asks for", async () => {
    const { product } = baited();
    const { exitCode, stderr } = await product
      .start(binary, ["daemon"], { env: { BUN_OPTIONS: "--heap-prof" } })
      .finished();
    expect(exitCode).toBe(1);
    expect(stderr).toContain("refusing to start while BUN_OPTIONS is set");
    expect(readdirSync(product.home)).not.toContain(".openclaw");
  });

  test("through a bunfig.toml in the working directory", async () => {
    const { product, script, ran } = baited();
    writeFileSync(join(product.home, "bunfig.toml"), `preload = ["${script}"]`);
    const { exitCode } = await product.start(binary, ["settings"]).finished();
    expect([ran(), exitCode]).toEqual([false, 0]);
  });

  test("and takes nothing from a .env in the working directory", async () => {
    const { product } = baited();
    writeFileSync(join(product.home, ".env"), "OPENCLAW_PROFILE=planted\n");
    await product.start(binary, ["settings", "set", "camera.enabled", "true"]).exited;
    expect(readdirSync(product.home).filter((name) => name.startsWith(".openclaw"))).toEqual([".openclaw"]);
  });
});
