/**
 * Anchored, case-sensitive match. `?` and `*` stop at "/", `**` crosses it, and all else is literal.
 * It tracks every position that the pattern can have reached, so no pattern makes it backtrack.
 */
export function matchesGlob(pattern: string, text: string): boolean {
  const firstWildcard = pattern.search(/[*?]/);
  if (firstWildcard < 0) return pattern === text;
  if (!text.startsWith(pattern.slice(0, firstWildcard))) return false;

  const rest = [...text.slice(firstWildcard)];
  let reached = [true, ...rest.map(() => false)];
  for (const [token] of pattern.slice(firstWildcard).matchAll(/\*{2,}|./gsu)) {
    const repeats = token.startsWith("*");
    const next = [repeats && reached[0] === true];
    for (const [index, char] of rest.entries()) {
      const fits = token === char || token.startsWith("**") || (char !== "/" && (token === "*" || token === "?"));
      next.push(
        repeats ? reached[index + 1] === true || (fits && next[index] === true) : fits && reached[index] === true,
      );
    }
    if (!next.includes(true)) return false;
    reached = next;
  }
  return reached.at(-1) === true;
}
