import { expect, test } from "bun:test";
import { join } from "node:path";
import { bunRuntime } from "../../scripts/bun-runtime.ts";
import { Running } from "../support/harness/product.ts";
import { describeWith } from "../support/programs.ts";
import { scratchDir } from "../support/scratch.ts";
import { GNUSTEP_PROGRAMS } from "./gnustep.ts";

const FIXTURES = join(import.meta.dir, "fixtures");

async function printedBy(argv: string[]) {
  const { exitCode, stdout, stderr } = await new Running(argv, {
    env: { HOME: scratchDir(), PATH: process.env.PATH },
  }).finished();
  expect({ exitCode, stderr }).toMatchObject({ exitCode: 0 });
  return JSON.parse(stdout);
}

describeWith(GNUSTEP_PROGRAMS, "the bridge on GNUstep", () => {
  test("passes text, data, collections, structs, blocks and actions, and survives an unknown selector", async () => {
    expect(await printedBy([process.execPath, join(FIXTURES, "foundation.ts")])).toEqual({
      text: "héllo 🦞 世界",
      empty: "",
      lengthWithNul: 3,
      items: ["a", "b"],
      value: "v",
      bytes: [0, 255, 7],
      rect: { x: 1.5, y: -2, width: 300, height: 4.25 },
      point: { x: 7, y: 8.5 },
      blockArguments: ["only", 0],
      sender: "sent",
      retainCounts: [2, 1],
      unknownSelector: "native_missing",
      unknownClass: "native_missing",
      toNil: expect.stringContaining("sent to nil"),
    });
  });

  test("an object that another thread has let go of is whole in its handler, and is freed afterwards", async () => {
    expect(await printedBy([process.execPath, join(FIXTURES, "late-freeing.ts")])).toEqual({
      inHandler: { code: 42, holders: 2 },
      holdersAfterwards: 1,
    });
  });
});

async function callC(compiler: string, bun: string[]) {
  const library = join(scratchDir(), "abi.so");
  const compiled = Bun.spawnSync([
    compiler,
    "-O2",
    "-shared",
    "-fPIC",
    "-nostdlib",
    "-o",
    library,
    join(FIXTURES, "abi.c"),
  ]);
  expect(compiled.stderr.toString()).toBe("");
  expect(await printedBy([...bun, join(FIXTURES, "abi.ts"), library])).toEqual({
    window: [11, 22, 1.5, 2.5, 3.5, 4.5, 33, 44, 1],
    mouse: [11, 5, 100.25, -7, 2],
    mixed: [0.5, 1, 2, 3, 4, 9, 10],
    time: [11, 22, 33, 2 ** 60, 1e9, 1, 0],
    tagged: "18446744073709551613",
    throughTable: 42,
    tooMany: expect.stringContaining("do not fit in the registers"),
  });
}

describeWith(["gcc"], "struct passing on this CPU", () => {
  test("C receives every field", () => callC("gcc", [process.execPath]));
});

describeWith(
  ["aarch64-linux-gnu-gcc", "qemu-aarch64", "/usr/aarch64-linux-gnu/lib/libc.so.6"],
  "struct passing on arm64",
  () => {
    test("C receives every field, under qemu", async () =>
      callC("aarch64-linux-gnu-gcc", [
        "qemu-aarch64",
        "-L",
        "/usr/aarch64-linux-gnu",
        await bunRuntime("linux-aarch64"),
      ]));
  },
);
