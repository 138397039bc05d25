import { expect, test } from "bun:test";
import fc from "fast-check";
import { matchesGlob } from "../../src/base/glob.ts";
import { Budget, compileArgPattern } from "../../src/policy/allowlist/arg-pattern.ts";
import { argPatternProblem, findEntry } from "../../src/policy/allowlist/entries.ts";
import { rounds } from "../support/properties/rounds.ts";

const machine = { home: "/home/u", platform: "linux" } as const;
const textOf = (units: string[], maxLength: number) => fc.string({ unit: fc.constantFrom(...units), maxLength });
const found = (argPatterns: string[], args: string[], budget = new Budget()) =>
  findEntry(
    argPatterns.map((argPattern) => ({ pattern: "/bin/x", argPattern })),
    { realPath: "/bin/x", args },
    machine,
    budget,
  )?.argPattern;

test("an argPattern means what RegExp takes it to mean", () => {
  const { expression } = fc.letrec<{ expression: string; piece: string }>((tie) => ({
    expression: fc.array(tie("piece"), { maxLength: 4 }).map((pieces) => pieces.join("")),
    piece: fc.oneof(
      { maxDepth: 3, depthIdentifier: "piece" },
      fc.constantFrom(..."a b a* b+? a{2} .{1,2} . .* ^ $ | \\b \\B \\s \\W [^a] [^] [] \\0 😀 { \\z [[:a]".split(" ")),
      fc
        .tuple(
          fc.constantFrom("(", "(?:", "(?=", "(?!", "(?<=", "(?<!"),
          tie("expression"),
          fc.constantFrom("", "", "*", "+", "?", "{2}", "{1,3}"),
        )
        .map(([open, inner, repeat]) => `${open}${inner})${open.includes("<") ? "" : repeat}`),
    ),
  }));
  const texts = fc.array(textOf(["a", "a", "b", " ", "\n", "\r", "\0", "z", "😀"], 6), { minLength: 5 });
  for (const round of rounds(2000))
    fc.assert(
      fc.property(expression, texts, (source, samples) => {
        const compiled = compileArgPattern(source);
        const results = samples.map((text) => compiled.ok && compiled.value(text, new Budget()));
        expect(results).toEqual(samples.map((text) => new RegExp(source).test(text)));
      }),
      round,
    );
});

test("a pattern that would backtrack for ever is answered within the budget", () => {
  const budget = new Budget();
  expect(found(["^(a+)+$", "^(a|a)*$", "(.*)*b", "^(a+)+!$"], [`${"a".repeat(100)}!`], budget)).toBe("^(a+)+!$");
  expect(budget.exhausted).toBe(false);
  expect(found(["^commit -m .*$"], ["commit", "-m", "x".repeat(90_000)])).toBeDefined();
});

test("all entries share one budget, and running out of it matches nothing, under a negation too", () => {
  const budget = new Budget();
  expect(found(Array(1000).fill("^(a+)+$"), [`${"a".repeat(1_000_000)}!`], budget)).toBeUndefined();
  expect(budget.exhausted).toBe(true);
  expect(found(["^(?!.*--force)"], ["x".repeat(200_000), "--force"])).toBeUndefined();
  expect(found(["(?:){99999999999}x"], ["y"])).toBeUndefined();
});

test.each(["(", "(a)\\1", "(?i:aa)", "a?".repeat(3000)])(
  "what cannot be evaluated matches nothing: %#",
  (argPattern) => {
    expect(found([argPattern], ["aa"])).toBeUndefined();
    expect(argPatternProblem({ pattern: "/bin/x", argPattern })).toContain("cannot be evaluated");
  },
);

test("the deepest nesting that fits the length limit is evaluated", () => {
  expect(found([`${"(".repeat(2047)}a${")".repeat(2047)}`], ["a"])).toBeDefined();
});

test("a glob agrees with its translation into a RegExp, and does not backtrack", () => {
  const wildcards: Record<string, string> = { "*": "[^/]*", "?": "[^/]" };
  for (const round of rounds(5000))
    fc.assert(
      fc.property(textOf(["a", "/", "*", "*", "?", "😀"], 6), textOf(["a", "/", "*", "😀"], 5), (glob, text) => {
        const source = glob.replace(/\*+|\?/g, (token) => wildcards[token] ?? ".*");
        expect(matchesGlob(glob, text)).toBe(new RegExp(`^${source}$`, "su").test(text));
      }),
      round,
    );
  expect(matchesGlob(`${"*a".repeat(50)}*`, `${"a".repeat(20_000)}/`)).toBe(false);
});
