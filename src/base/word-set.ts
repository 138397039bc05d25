/** A set from a list of words separated by white space, which keeps long tables of names readable. */
export function wordSet(words: string): ReadonlySet<string> {
  return new Set(words.split(/\s+/).filter(Boolean));
}
