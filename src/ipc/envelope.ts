import * as z from "zod/mini";

const MAX_NONCE_BYTES = 128;

export const envelopeSchema = z.object({
  id: z.string(),
  nonce: z.string(),
  ts: z.int(),
  hmac: z.string(),
  requestJson: z.string(),
});

export type Envelope = z.infer<typeof envelopeSchema>;
export type Verification = "ok" | "expired" | "bad-signature" | "replayed" | "busy";

export function signEnvelope(token: string, requestJson: string): Envelope {
  const nonce = crypto.getRandomValues(Buffer.alloc(16)).toString("hex");
  const ts = Date.now();
  return { id: crypto.randomUUID(), nonce, ts, hmac: hmacOf(token, { nonce, ts, requestJson }), requestJson };
}

export function hmacOf(token: string, { nonce, ts, requestJson }: Omit<Envelope, "id" | "hmac">): string {
  return new Bun.CryptoHasher("sha256", token).update(`${nonce}:${ts}:${requestJson}`).digest("hex");
}

/** Compares digests, so that the time taken tells neither where the two differ nor whether their lengths do. */
export function secretsEqual(a: string, b: string): boolean {
  return crypto.timingSafeEqual(Bun.CryptoHasher.hash("sha256", a), Bun.CryptoHasher.hash("sha256", b));
}

/** Accepts each fresh, correctly signed envelope once. Create it before the socket is bound. */
export class EnvelopeVerifier {
  readonly #ttlMs: number;
  readonly #maxLiveNonces: number;
  readonly #startedAt = Date.now();
  readonly #liveNonces = new Set<string>();
  /** A queue of the live envelopes, as two stacks. */
  #arrived: Omit<Envelope, "id" | "requestJson">[] = [];
  #leaving: Omit<Envelope, "id" | "requestJson">[] = [];
  readonly #retired = new RetiredSignatures();

  constructor({ ttlMs, maxLiveNonces }: { ttlMs: number; maxLiveNonces: number }) {
    this.#ttlMs = ttlMs;
    this.#maxLiveNonces = maxLiveNonces;
  }

  verify(envelope: Omit<Envelope, "id">, token: string): Verification {
    const { nonce, ts, hmac } = envelope;
    const now = Date.now();
    // The previous app may have served a request from just before our start, and its nonces are gone.
    // An older time is left to the TTL, so that requests still work after the clock is set back.
    const predatesUs = ts < this.#startedAt && ts >= this.#startedAt - this.#ttlMs;
    if (predatesUs || !this.#isFresh(ts, now)) return "expired";
    if (token === "" || nonce === "" || Buffer.byteLength(nonce) > MAX_NONCE_BYTES) return "bad-signature";
    if (!secretsEqual(hmac, hmacOf(token, envelope))) return "bad-signature";

    this.#retireStale(now);
    if (this.#liveNonces.has(nonce) || this.#retired.mayHold(ts, hmac)) return "replayed";
    if (this.#liveNonces.size >= this.#maxLiveNonces) return "busy";
    this.#liveNonces.add(nonce);
    this.#arrived.push({ nonce, ts, hmac });
    return "ok";
  }

  #isFresh(ts: number, now: number): boolean {
    return Math.abs(now - ts) <= this.#ttlMs;
  }

  #retireStale(now: number): void {
    for (;;) {
      if (this.#leaving.length === 0) [this.#leaving, this.#arrived] = [this.#arrived.reverse(), []];
      const oldest = this.#leaving.at(-1);
      if (!oldest || this.#isFresh(oldest.ts, now)) return;
      this.#leaving.pop();
      this.#liveNonces.delete(oldest.nonce);
      this.#retired.add(oldest.ts, oldest.hmac);
    }
  }
}

const FILTER_BYTES = 1024 * 1024;

/**
 * A clock that steps back makes old envelopes fresh again. This Bloom filter remembers them all in fixed space.
 * It can only err by refusing, and is asked only about times that the clock has already been through.
 */
class RetiredSignatures {
  readonly #filter = Buffer.alloc(FILTER_BYTES);
  #latestTs = Number.NEGATIVE_INFINITY;

  add(ts: number, hmac: string): void {
    this.#latestTs = Math.max(this.#latestTs, ts);
    for (const { index, mask } of bitsOf(hmac)) this.#filter[index] = this.#filter.readUInt8(index) | mask;
  }

  mayHold(ts: number, hmac: string): boolean {
    return ts <= this.#latestTs && bitsOf(hmac).every(({ index, mask }) => this.#filter.readUInt8(index) & mask);
  }
}

/** A signature is already uniform, so its own digits serve as the filter's hashes. */
function bitsOf(hmac: string): { index: number; mask: number }[] {
  return [0, 8, 16, 24].map((start) => {
    const hash = Number.parseInt(hmac.slice(start, start + 8), 16);
    return { index: (hash >>> 3) % FILTER_BYTES, mask: 1 << (hash & 7) };
  });
}
