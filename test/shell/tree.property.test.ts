import { expect, test } from "bun:test";
import fc from "fast-check";
import { parse } from "unbash";
import { callsOf } from "../../src/shell/calls/calls.ts";
import { maskedText } from "../../src/shell/mask.ts";
import { Budget, MAX_STEPS, shellTree } from "../../src/shell/tree.ts";
import { rounds } from "../support/properties/rounds.ts";

// biome-ignore format: a list of scraps
const scrap = fc.constantFrom(
  '"$(', "$(", ")", "`", "\\`", "${a:-", "}", "$((", "((", "(", "{", "{a,", "[", "]", "[[ a && ", "*", "@(", "a;", "a|", "a\n", "a ",
  "a=(", "a[", "<(", "<<E ", "<<'E'\n", "\nE\n", "case a in a) ", "if ", "f() ", "! ", "$[", "$a", "\\", "'", '"', "#", "eval ", "sh -c ",
);
const scraps = (maxLength: number) => fc.array(scrap, { maxLength }).map((parts) => parts.join(""));
const callsIn = (text: string) => callsOf(["sh", "-c", text], { home: "/", aliases: () => [] });

test("the meter changes no tree", () => {
  const same = fc.property(scraps(12), (text) => {
    expect(JSON.stringify(shellTree(text))).toBe(JSON.stringify(parse(text)));
  });
  for (const round of rounds(500)) fc.assert(same, round);
});

test("repeated syntax is read within the budget, or could be any command", () => {
  const bounded = fc.property(scraps(2), scraps(3), fc.integer({ min: 1, max: 100_000 }), (start, unit, count) => {
    const text = start + unit.repeat(count);
    const budget = new Budget();
    const tree = shellTree(text, budget);
    const calls = callsIn(text);
    if (tree) expect(budget.steps).toBeGreaterThanOrEqual(0);
    else expect(calls.some(({ names }) => !names)).toBe(true);
    expect(calls.length).toBeLessThan(MAX_STEPS / 50);
    expect(maskedText(["sh", "-c", text]).length).toBeLessThan(4100);
  });
  for (const round of rounds(30)) fc.assert(bounded, round);
});

test.each([
  ["substitutions", `echo ${'"$('.repeat(33_000)}`],
  ["substitutions in backticks", `echo \`\\$ ${'"$('.repeat(3000)}\``],
  ["here-documents", `cat ${"<<E ".repeat(5000)}`],
  ["brackets", `echo ${"[".repeat(5000)}`],
  ["arithmetic", `for ((${"(".repeat(5000)}${")".repeat(5000)};;)); do :; done`],
])("thousands of %s use the budget up", (_, text) => {
  const budget = new Budget();
  expect(shellTree(text, budget)).toBeUndefined();
  expect(budget.steps).toBeLessThan(0);
});

test("nested shells share one budget", () => {
  const isRead = (count: number) =>
    callsIn(`sh -c '${"a;".repeat(1000)}';`.repeat(count)).every(({ names }) => names !== undefined);
  expect([1, 20].map(isRead)).toEqual([true, false]);
});

const CODE = 'for (const a of b[0]) { if (a < 2 && c) log(`${a}: $(d "e")`); } // and so on, for a while\n'.repeat(
  5500,
);

test.each([
  ["a here-document", `cat > f <<'E'\n${CODE}${CODE}E`],
  ["a here-document in a substitution", `git commit -m "$(cat <<'E'\n${CODE}E\n)"`],
  ["a quoted argument", `node -e '${CODE}'`],
  ["a long chain", `${"git log --oneline -n 5 'a b' && ".repeat(999)}ls`],
])("%s of real size is read", (_, text) => {
  expect(callsIn(text).filter(({ names }) => !names)).toEqual([]);
});
