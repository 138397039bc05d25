const NAMED_ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** Controls, bidi overrides, zero-width and blank-looking characters: everything unseen but the plain space. */
const UNSEEN = /(?! )[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** One line in which every character can be seen, so that foreign text cannot steer a terminal or fake a dialog. */
export function escapeForDisplay(text: string): string {
  return text.replace(UNSEEN, (char) => NAMED_ESCAPES[char] ?? `\\u{${char.codePointAt(0)?.toString(16)}}`);
}
