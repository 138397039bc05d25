import { expect, test } from "bun:test";
import { closeSync, mkdirSync, openSync, rmSync, writeFileSync } from "node:fs";
import { tryLock } from "../../../src/ffi/libc.ts";
import { readText, writePrivateFile } from "../../../src/state/files/text.ts";
import { resolveProfile } from "../../../src/state/profile.ts";
import { SettingsFile } from "../../../src/state/settings.ts";
import { newProduct } from "../../support/product.ts";
import { scratchDir } from "../../support/scratch.ts";

/** Each returns the function that lets go. */
function holdLockFile({ configPath }) {
  writeFileSync(`${configPath}.lock`, JSON.stringify({ pid: process.pid }));
  return () => rmSync(`${configPath}.lock`);
}

function holdDirectory(path: string) {
  mkdirSync(path, { recursive: true });
  const fd = openSync(path, "r");
  expect(tryLock(fd)).toBe(true);
  return () => closeSync(fd);
}

test("the app answers status while an edit waits for either lock", async () => {
  await using product = newProduct();
  const { profile } = product;
  await product.startApp();
  for (const hold of [() => holdLockFile(profile), () => holdDirectory(profile.stateDir)]) {
    writePrivateFile(profile.configPath, "{ gateway: { remote: { token: 'old' } } }");
    const release = hold();
    // The app makes one change at a time, so the refusal of one shows that the other is waiting.
    const edits = [1, 2].map(() => product.cli(["primary", "clear", "--json"]));
    const refused = await Promise.race(edits);
    expect(refused.stdout + refused.stderr).toContain("still in progress");
    expect(await product.cli(["status"])).toMatchObject({ exitCode: 0 });
    expect(readText(profile.configPath)).toContain("old");
    release();
    expect((await Promise.all(edits)).map(({ exitCode }) => exitCode)).toContain(0);
    expect(readText(profile.configPath)).not.toContain("old");
  }
});

test("edits of the settings wait for the lock without holding the thread, and keep their order", async () => {
  const profile = resolveProfile(undefined, { HOME: scratchDir() });
  const settings = new SettingsFile(profile);
  const release = holdDirectory(profile.hostDir);
  const edits = [10, 20].map((seconds) => settings.set("approvals.timeoutSeconds", seconds));
  await new Promise(setImmediate);
  expect(readText(settings.path)).toBeUndefined();
  release();
  await Promise.all(edits);
  expect(settings.current()["approvals.timeoutSeconds"]).toBe(20);
});
