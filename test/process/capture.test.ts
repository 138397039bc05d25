import { expect, test } from "bun:test";
import fc from "fast-check";
import { Capture, KEPT_BYTES, TRUNCATION_MARK } from "../../src/process/capture.ts";
import { rounds } from "../support/properties/rounds.ts";

function captured(bytes, chunkSize = 65_536) {
  const capture = new Capture();
  for (let start = 0; start < bytes.length; start += chunkSize) capture.add(bytes.subarray(start, start + chunkSize));
  return capture.text();
}

test("1 MiB stays whole, and one byte more is cut", () => {
  const whole = `a${"é".repeat(KEPT_BYTES - 1)}b`;
  expect(captured(Buffer.from(whole)) === whole).toBe(true);
  expect(captured(Buffer.from(`${whole}c`))).toContain(TRUNCATION_MARK);
});

test("a byte-order mark is kept and invalid bytes are replaced", () => {
  expect(captured(Buffer.from([0xef, 0xbb, 0xbf, 0x61, 0xff, 0x62]))).toBe("\ufeffa\ufffdb");
});

test("long text keeps its start and end in whole characters, however it arrives", () => {
  const body = Array.from({ length: 200_000 }, (_, n) => `${n}😀世é`).join("");
  const property = (before, after, chunkSize) => {
    const text = "<".repeat(before) + body + ">".repeat(after);
    const [head, tail] = captured(Buffer.from(text), chunkSize).split(TRUNCATION_MARK);
    expect([text.startsWith(head), text.endsWith(tail)]).toEqual([true, true]);
    for (const part of [head, tail]) expect(KEPT_BYTES - Buffer.byteLength(part)).toBeWithin(0, 4);
  };
  const chunkSizes = fc.integer({ min: 1000, max: 3_000_000 });
  for (const round of rounds(25)) fc.assert(fc.property(fc.nat(15), fc.nat(15), chunkSizes, property), round);
});
