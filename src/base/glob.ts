const STAR = 42;
const QUESTION_MARK = 63;

/**
 * Anchored, case-sensitive match. `?` and `*` stop at "/", `**` crosses it, and all else is literal.
 * It reads the text once, tracking every token that it can have reached, so no pattern makes it backtrack.
 */
export function matchesGlob(pattern: string, text: string): boolean {
  if (!pattern.includes("*") && !pattern.includes("?")) return pattern === text;
  if (!hasLiteralsOf(pattern, text)) return false;

  const tokens = pattern.replace(/\*{3,}/g, "**").match(/\*\*|./gsu) ?? [];
  let reached = new Uint8Array(tokens.length + 1);
  let next = new Uint8Array(tokens.length + 1);
  const reach = (index: number): void => {
    next[index] = 1;
    if (tokens[index]?.charCodeAt(0) === STAR) next[index + 1] = 1;
  };
  reach(0);
  for (const char of text) {
    [reached, next] = [next, reached.fill(0)];
    if (!reached.includes(1)) return false;
    if (tokens.at(-1) === "**" && reached[tokens.length - 1]) return true;
    for (let index = 0; index < tokens.length; index++) {
      if (!reached[index]) continue;
      const token = tokens[index];
      if (token === "**" || (token === "*" && char !== "/")) reach(index);
      else if (token === "?" ? char !== "/" : token === char) reach(index + 1);
    }
  }
  return next[tokens.length] === 1;
}

/** Rules out nearly every pattern of a long list cheaply: its literal parts must occur in order, the outer ones at the ends. */
function hasLiteralsOf(pattern: string, text: string): boolean {
  let at = 0;
  for (let start = 0, end = 0; end <= pattern.length; end++) {
    const code = end < pattern.length ? pattern.charCodeAt(end) : STAR;
    if (code !== STAR && code !== QUESTION_MARK) {
      if (start === 0 && code !== text.charCodeAt(end)) return false;
      continue;
    }
    if (end > start) {
      const literal = pattern.slice(start, end);
      if (end === pattern.length) return text.endsWith(literal);
      at = text.indexOf(literal, at);
      if (at < 0) return false;
      at += literal.length;
    }
    start = end + 1;
  }
  return true;
}
