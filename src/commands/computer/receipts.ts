import { invalid, unavailable } from "../failure.ts";

const MAX_RECEIPTS = 256;

interface Receipt<Result> {
  digest: string;
  outcome: Promise<Result>;
  settled: boolean;
}

/** Does each keyed call once. A repeat gets the first outcome, a failure too: half a gesture may have happened. */
export class Receipts<Result> {
  private readonly byKey = new Map<string, Receipt<Result>>();

  async once(key: string, params: unknown, perform: () => Promise<Result>): Promise<Result> {
    const digest = Bun.SHA256.hash(JSON.stringify(params ?? null), "hex");
    const known = this.byKey.get(key);
    if (known?.digest === digest) return known.outcome;
    if (known) throw invalid("this idempotency key was used with other params. Use a new key.");
    if (this.byKey.size >= MAX_RECEIPTS) this.forgetOldest();
    const receipt = { digest, outcome: perform(), settled: false };
    this.byKey.set(key, receipt);
    return receipt.outcome.finally(() => {
      receipt.settled = true;
    });
  }

  private forgetOldest(): void {
    const oldest = this.byKey.entries().find(([, { settled }]) => settled);
    if (!oldest) throw unavailable("COMPUTER_HOST_BUSY", `${MAX_RECEIPTS} actions are unfinished. Try again later.`);
    this.byKey.delete(oldest[0]);
  }
}
