import fc from "fast-check";

const ODD_TEXT = ["", " ", "\0", "\ud800", "__proto__", "constructor", "-x", "a\nb", "🦞", "x".repeat(5000)];

/** Any JSON value, with the edges that checks tend to miss. */
export const anyValue = fc.oneof(
  fc.constantFrom(...ODD_TEXT),
  fc.constantFrom(null, true, 0, -1, 0.5, 2 ** 31, 2 ** 53, 1e308, -1e308, [], {}, [""], [[]]),
  fc.jsonValue({ maxDepth: 2 }),
);

function placesIn(value): [object, string][] {
  if (typeof value !== "object" || value === null) return [];
  return Object.keys(value).flatMap((key) => [[value, key], ...placesIn(value[key])]);
}

/** One of these values with up to two of its parts replaced or dropped, so that it gets past the first check. */
export function damaged(samples: object[]) {
  const change = fc.tuple(fc.nat(999), fc.option(anyValue, { nil: undefined }));
  return fc.tuple(fc.constantFrom(...samples), fc.array(change, { maxLength: 2 })).map(([sample, changes]) => {
    const copy = structuredClone(sample);
    for (const [at, value] of changes) {
      const places = placesIn(copy);
      const [holder, key] = places[at % places.length] ?? [{}, "none"];
      holder[key] = structuredClone(value);
    }
    return copy;
  });
}

/** The text of a value, sometimes with a slip of the keyboard. */
export function mistyped(values) {
  const slip = fc.tuple(fc.nat(999), fc.nat(2), fc.constantFrom("", ..."{}[],:\"'\\/*\r\n\u2028\ufeff\u00a0 0", "//"));
  return fc
    .tuple(values, fc.array(slip, { maxLength: 1 }))
    .map(([value, slips]) =>
      slips.reduce(
        (text, [at, cut, typed]) => text.slice(0, at % text.length) + typed + text.slice((at % text.length) + cut),
        JSON.stringify(value),
      ),
    );
}
