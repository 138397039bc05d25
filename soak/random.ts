/** The same numbers for the same seed and name, whatever else draws meanwhile. */
export class Random {
  private drawn = 0;

  constructor(
    private readonly seed: number,
    private readonly name: string,
  ) {}

  below(limit: number): number {
    return Number(BigInt(Bun.hash(`${this.seed}/${this.name}/${this.drawn++}`)) % BigInt(limit));
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)] as T;
  }

  shuffled<T>(items: readonly T[]): T[] {
    const left = [...items];
    return items.flatMap(() => left.splice(this.below(left.length), 1));
  }
}
