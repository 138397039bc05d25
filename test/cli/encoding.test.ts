import { afterAll, beforeAll, expect, test } from "bun:test";
import { mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { signEnvelope } from "../../src/ipc/envelope.ts";
import { rawClient } from "../ipc/sockets.ts";
import { socketOf, traced } from "../support/exec.ts";
import { binaryPath, Running } from "../support/harness/product.ts";
import { LINUX, linuxTest } from "../support/platform.ts";
import { newProduct } from "../support/product.ts";

const product = newProduct();
const inHome = (name) => Buffer.from(join(product.home, name), "latin1");

/** Only a shell can pass on bytes that are not UTF-8. `cli` is our binary. */
const inShell = (line) =>
  new Running(["bash", "-c", `cli() { "$0" "$@"; }; ${line}`, binaryPath("openclaw-mac")], {
    env: product.env,
    cwd: product.home,
  }).finished();

beforeAll(async () => {
  mkdirSync(inHome("d\xef\xbf\xbd"));
  // APFS has no names that are not UTF-8.
  if (LINUX) mkdirSync(inHome("d\xff"));
  if (LINUX) symlinkSync(inHome("d\xff"), inHome("link"));
  await product.startApp();
});
afterAll(() => product[Symbol.asyncDispose]());

test.each([
  String.raw`cli exec -- touch $'d\xff/ran'`,
  String.raw`cli exec -- touch '' d�/ran $'\xed\xa0\x80'`,
  String.raw`cli exec --cwd $'d\xff' -- touch ran`,
  String.raw`cli exec --env $'NAME=\xc3' -- touch d�/ran`,
])("%s is refused", async (line) => {
  expect(await inShell(line)).toMatchObject({ exitCode: 125, stderr: expect.stringContaining("not valid UTF-8") });
  expect(readdirSync(join(product.home, "d�"))).toEqual([]);
});

linuxTest.each(["cli exec --cwd link -- touch ran", String.raw`cd $'d\xff'; cli exec -- touch ran`])(
  "%s does not run in the directory whose name looks the same",
  async (line) => {
    expect(await inShell(line)).toMatchObject({ exitCode: 125, stderr: expect.stringContaining("directory") });
    expect(readdirSync(join(product.home, "d�"))).toEqual([]);
  },
);

test("other commands refuse such an argument too", async () => {
  const { exitCode, stderr } = await inShell(String.raw`cli policy check -- ls $'\xff'`);
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining("Argument 5 is not valid UTF-8")]);
});

test("a real U+FFFD, an empty word and spaces at the ends pass unchanged", async () => {
  const { stdout } = await inShell(
    "cli exec --cwd d� -- sh -c 'printf \"[%s]\" \"$@\" \"${PWD##*/}\"' sh � '' 'a ' ' b'",
  );
  expect(stdout).toBe("[�][][a ][ b][d�]");
});

test("a request line that is not UTF-8 is refused on each socket, though its repaired form is signed", async () => {
  const { path, token } = await socketOf(product);
  const command = traced();
  const request = JSON.stringify({ command: [...command.argv, "�"], cwd: product.home });
  const line = JSON.stringify({ type: "exec", ...signEnvelope(token, request) }).replace("�", "\xff");
  for (const socket of [
    path,
    ...["control", "admin"].map((name) => join(product.profile.profileDir, `mac-${name}.sock`)),
  ]) {
    const client = await rawClient(socket);
    client.socket.write(Buffer.from(`${line}\n`, "latin1"));
    expect(await client.received).toContain("not valid UTF-8");
  }
  expect(command.ran()).toBe(false);
});
