import { expect, test } from "bun:test";
import fc from "fast-check";
import { checkJson } from "../../src/base/schema.ts";
import { EnvelopeVerifier, envelopeSchema, signEnvelope } from "../../src/ipc/envelope.ts";
import { anyValue } from "../support/properties/json.ts";
import { rounds } from "../support/properties/rounds.ts";
import { rawClient, startListener } from "./sockets.ts";

const LIMIT = 200;

test.each(["line", "eof"])("in %s framing, any chunking gives the whole message or too-large", async (framing) => {
  await using listener = startListener({ framing, maxRequestBytes: LIMIT, serve: async (text) => `<${text}>` });
  const message = fc.string({ unit: fc.constantFrom(...'a {"\t\0é€🦞'), maxLength: 180, size: "max" });
  const sizes = fc.array(fc.integer({ min: 1, max: 60 }), { minLength: 1 });
  const end = framing === "line" ? "\n" : "";
  const property = fc.asyncProperty(message, sizes, async (middle, chunks) => {
    const text = `{${middle}}`;
    const { socket, received } = await rawClient(listener.path);
    // A write after the refusal would fail, and this client would then not read the reason.
    let rest = Buffer.from(text + end).subarray(0, LIMIT + 1);
    for (let turn = 0; rest.length > 0; turn++) {
      const size = chunks[turn % chunks.length];
      socket.write(rest.subarray(0, size));
      rest = rest.subarray(size);
      // Lets the listener read this chunk on its own.
      await new Promise(setImmediate);
    }
    if (framing === "eof") socket.end();
    expect(await received).toBe((Buffer.byteLength(text + end) > LIMIT ? "too-large" : `<${text}>`) + end);
  });
  for (const round of rounds(150)) await fc.assert(property, round);
});

test("an envelope is accepted once, with its own token, and not after any change to what is signed", () => {
  const token = fc.string({ minLength: 1 });
  const field = fc.constantFrom("nonce", "ts", "hmac", "requestJson");
  const change = fc.oneof(
    anyValue.map((value) => () => value),
    fc.nat(99).map((at) => (old) => (typeof old === "number" ? old + at : old.slice(0, at))),
    fc.constantFrom(
      String,
      (old) => `${old} `,
      (old) => `${old}`.toUpperCase(),
      (old) => [old],
      () => undefined,
    ),
  );
  const property = fc.property(token, token, fc.json(), field, change, (own, other, request, key, changed) => {
    const verifier = new EnvelopeVerifier({ ttlMs: 600_000, maxLiveNonces: 10 });
    const accepts = (envelope) => {
      const read = checkJson(envelopeSchema, JSON.stringify(envelope));
      return read.ok && verifier.verify(read.value, own) === "ok";
    };
    const signed = signEnvelope(own, request);
    const forged = { ...signed, [key]: changed(signed[key]) };
    if (forged[key] !== signed[key]) expect(accepts(forged)).toBe(false);
    if (other !== own) expect(accepts(signEnvelope(other, request))).toBe(false);
    expect([accepts(signed), accepts({ ...signed, id: "another" })]).toEqual([true, false]);
  });
  for (const round of rounds(500)) fc.assert(property, round);
});
