import { afterEach, beforeEach, expect, setSystemTime, test } from "bun:test";
import { check } from "../../src/base/schema.ts";
import { EnvelopeVerifier, envelopeSchema, hmacOf, secretsEqual, signEnvelope } from "../../src/ipc/envelope.ts";

const START = 1_790_000_000_000;
const TTL = 10_000;
const TOKEN = "test-token";

const setClock = (sinceStartMs) => setSystemTime(START + sinceStartMs);
const newVerifier = (maxLiveNonces = 100) => new EnvelopeVerifier({ ttlMs: TTL, maxLiveNonces });
const fresh = () => signEnvelope(TOKEN, "{}");
const resigned = (changes) => {
  const envelope = { ...fresh(), ...changes };
  return { ...envelope, hmac: hmacOf(TOKEN, envelope) };
};

beforeEach(() => setClock(0));
afterEach(() => setSystemTime());

test.each([
  [
    TOKEN,
    "n1",
    1700000000000,
    '{"operation":"status"}',
    "16264444bc05dc54fef538e0815fbba897d88ac0e34046e1749d20a8f466319c",
  ],
  [
    TOKEN,
    "01".repeat(16),
    START,
    '{"command":["/bin/echo","hi"]}',
    "8b5675d05546d058fba56507822a5ccff67a546f1a2ba3b23aa8f755ba3cf277",
  ],
  [
    "tök-é",
    "23".repeat(16),
    START + 2,
    JSON.stringify({ command: ["echo", "héllo 世界 😀", 'a\nb\t"\\', "\u2028"] }),
    "ad44d3ab34f3974665427ba331dce4db45ec78dbdf3e2ef62c58ef9c8b644472",
  ],
  [
    "k".repeat(100),
    "34".repeat(16),
    START + 3,
    "{}",
    "ff5bd5d0a240b1457d00029fbfaf1ee51e4aa3e5505b498d73dc9f7d23bd8c82",
  ],
  [
    "-_-",
    "45".repeat(16),
    START + 4,
    '{"command":["a/b"],"env":{"Z":"1","A":"2"}}',
    "9015e651a91ebb4dfe51eafeb29d2ba89f139f02fcfed00d1ceffd6455385abc",
  ],
])("accepts reference signature %#", (token, nonce, ts, requestJson, hmac) => {
  setSystemTime(ts);
  expect(newVerifier().verify({ nonce, ts, requestJson, hmac }, token)).toBe("ok");
});

test("the schema takes what we sign, and wants every field", () => {
  expect(check(envelopeSchema, fresh()).ok).toBe(true);
  for (const key of Object.keys(fresh()))
    expect(check(envelopeSchema, { ...fresh(), [key]: undefined }).ok).toBe(false);
});

test("any change breaks the signature, and a forgery does not use up the nonce", () => {
  const [verifier, envelope] = [newVerifier(), fresh()];
  const changes = [{ nonce: "n" }, { ts: START + 1 }, { requestJson: "[]" }, { hmac: envelope.hmac.toUpperCase() }];
  for (const change of changes) expect(verifier.verify({ ...envelope, ...change }, TOKEN)).toBe("bad-signature");
  expect(verifier.verify(envelope, "wrong")).toBe("bad-signature");
  expect(verifier.verify(envelope, TOKEN)).toBe("ok");
  expect(verifier.verify(envelope, TOKEN)).toBe("replayed");
});

test("an empty token, an empty nonce and an over-long nonce prove nothing", () => {
  expect(newVerifier().verify(signEnvelope("", "{}"), "")).toBe("bad-signature");
  const verdicts = [0, 128, 129].map((size) => newVerifier().verify(resigned({ nonce: "n".repeat(size) }), TOKEN));
  expect(verdicts).toEqual(["bad-signature", "ok", "bad-signature"]);
});

test("the TTL holds both ways, inclusive", () => {
  const verifier = newVerifier();
  setClock(60_000);
  const verdicts = [-TTL - 1, -TTL, TTL, TTL + 1].map((skew) =>
    verifier.verify(resigned({ ts: Date.now() + skew }), TOKEN),
  );
  expect(verdicts).toEqual(["expired", "ok", "ok", "expired"]);
});

test("an envelope from before a restart is expired", () => {
  const envelope = fresh();
  setClock(1);
  expect(newVerifier().verify(envelope, TOKEN)).toBe("expired");
});

test("a full table is busy until its nonces lapse", () => {
  const verifier = newVerifier(2);
  expect([1, 2, 3].map(() => verifier.verify(fresh(), TOKEN))).toEqual(["ok", "ok", "busy"]);
  setClock(TTL + 1);
  expect(verifier.verify(fresh(), TOKEN)).toBe("ok");
});

test("after the clock steps back, used envelopes stay used and new ones work", () => {
  const [verifier, used] = [newVerifier(), fresh()];
  expect(verifier.verify(used, TOKEN)).toBe("ok");
  setClock(3_600_000);
  expect(verifier.verify(fresh(), TOKEN)).toBe("ok");
  setClock(0);
  expect([verifier.verify(used, TOKEN), verifier.verify(fresh(), TOKEN)]).toEqual(["replayed", "ok"]);
  setClock(-3_600_000);
  expect(verifier.verify(fresh(), TOKEN)).toBe("ok");
});

test("secrets are equal only when they are the same", () => {
  expect(["abc", "abd", "ab", ""].map((other) => secretsEqual("abc", other))).toEqual([true, false, false, false]);
});
