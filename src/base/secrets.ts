// Takes credentials out of text that is to be stored or listed. Each step reads a character a bounded number of times.

export const MASK = "***";

const KEY_KINDS =
  "api|access|account|admin|app|application|auth|client|consumer|deploy|encryption|license|master|private|secret|service|shared|signing|subscription";
/** How the name of a credential ends. `--token-file` and `--password-stdin` hold none. */
const NAME_END = `pass(?:word|wd|phrase|code|in|out)?|pwd?|secret(?:[-_]?(?:id|string|value))?|token|(?:${KEY_KINDS})[-_]?key|auth(?:orization)?|bearer|credentials?|cookie|jwt|otp|sess(?:ion[-_]?)?id`;
const SECRET_NAME = new RegExp(`(?:${NAME_END})$`, "i");
const HARMLESS_NAME = /^--?(no|ask|use|with|show|skip)-|(by|com|sur)pass$|^(OLD)?PWD$|oauth$/;
const NAME_BEFORE_VALUE = new RegExp(
  `(?:${NAME_END}|[?&](?:key|sig|code|signature)|-signature)(?=[\\\\"' \\t:=])`,
  "gi",
);
const MAX_NAME = 64;

const ASSIGNS = /(?:\\{0,7}["'])?[ \t]{0,8}(?:=>?|:=?)[ \t]{0,8}/y;
/** Between an option and its value, on a command line or in a list of arguments. */
const FOLLOWS = /(?:\\{0,7}["'],?[ \t]{0,8}|[ \t]+)(?![ \t]|\\{0,7}["']?--)/y;
const OPENING_QUOTE = /\\{0,7}["']/y;
const AUTH_SCHEME = /(?:basic|bearer|bot|digest|token) +/iy;
const WORD_END = /[\s"'`;&|<>]|\$\(|\\+["']|[,)}\]](?:[\s"',)}\]]|$)|$/g;
/** A header's value goes on past `; name=`, but not into the next command. */
const LINE_END = /[;&|](?! ?[\w.-]{1,64}=)|[\r\n"'`]|\$\(|\\["'rn]|$/g;

const TOKEN_SHAPE = new RegExp(
  [
    String.raw`\b(?:gh[opsur]_|github_pat_|gl(?:pat|dt|rt|ptt)-|sk-|[rs]k_(?:live|test)_|whsec_|xox[a-z]-|xapp-|pypi-|tskey-|do[opr]_v1_|shp(?:at|ss)_|lin_api_|sbp_|xai-|pplx-|GOCSPX-|AIza|AGE-SECRET-KEY-)[\w-]{16,}`,
    String.raw`\b(?:npm|hf|gsk|r8|ntn|nfp)_[A-Za-z\d]{30,}`,
    String.raw`\b(?:eyJ|ya29\.|SG\.|hv[bs]\.|dp\.(?:st|pt|ct|sa)\.|ops_eyJ)[\w-]{3}[\w.-]{17,}`,
    String.raw`\bA[KS]IA[A-Z\d]{16}\b`,
    String.raw`\d{8,10}:AA[\w-]{30,}`,
  ].join("|"),
  "g",
);
const AFTER_PREFIX = /(\bBearer |hooks\.slack\.com\/services\/|discord(?:app)?\.com\/api\/webhooks\/)[\w.~+/=-]{8,}/g;
const PRIVATE_KEY = /(-----BEGIN [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----).*?(?=-----END|$)/gs;

/** Whether an option, header, variable or key of this name holds a credential. */
export function isSecretName(name: string): boolean {
  const end = name.slice(-MAX_NAME);
  return SECRET_NAME.test(end) && !HARMLESS_NAME.test(end);
}

function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}

function closingQuote(text: string, quote: string, from: number): number {
  let at = text.indexOf(quote, from);
  while (at > 0 && quote !== "'" && text[at - 1] === "\\" && text[at - 2] !== "\\") at = text.indexOf(quote, at + 1);
  return at < 0 ? text.length : at;
}

/** Where the value lies that belongs to the name which ends at `nameEnd`. */
function valueSpan(text: string, found: string, nameEnd: number): [start: number, end: number] | undefined {
  const assigns = matchAt(ASSIGNS, text, nameEnd)?.[0];
  let nameStart = nameEnd - found.length;
  while (nameEnd - nameStart < MAX_NAME && /[\w-]/.test(text[nameStart - 1] ?? "")) nameStart--;
  const name = text.slice(nameStart, nameEnd);
  const separator = assigns ?? (name.startsWith("-") ? matchAt(FOLLOWS, text, nameEnd)?.[0] : undefined);
  if (separator === undefined || HARMLESS_NAME.test(name) || /^=[ \t]/.test(separator)) return;

  let start = nameEnd + separator.length;
  const quote = matchAt(OPENING_QUOTE, text, start)?.[0];
  if (quote) return [start + quote.length, closingQuote(text, quote, start + quote.length)];
  if (/^(\/\/|[({[])/.test(text.slice(start, start + 2)) && separator.includes(":")) return;
  const isHeader = separator.startsWith(":") && /(authorization|cookie)$/i.test(name);
  start += matchAt(AUTH_SCHEME, text, start)?.[0].length ?? 0;
  if (text.startsWith(MASK, start)) return;
  // In a sentence such as "cannot read the token: no such file", no value follows.
  const inSentence =
    /^: /.test(separator) &&
    /^[a-z]{2} (token|secret|auth|credentials?)$/.test(text.slice(Math.max(0, nameStart - 3), nameEnd));
  if (inSentence && /^[A-Za-z/]+([\s:,.]|$)/.test(text.slice(start, start + 16))) return;
  return [start, matchAt(isHeader ? LINE_END : WORD_END, text, start)?.index ?? text.length];
}

function maskNamedValues(text: string): string {
  let [masked, copied] = ["", 0];
  for (let found = matchAt(NAME_BEFORE_VALUE, text, 0); found; ) {
    const nameEnd = found.index + found[0].length;
    const [start, end] = valueSpan(text, found[0], nameEnd) ?? [nameEnd, nameEnd];
    if (end > start) [masked, copied] = [masked + text.slice(copied, start) + MASK, end];
    found = matchAt(NAME_BEFORE_VALUE, text, end);
  }
  return masked + text.slice(copied);
}

/** `rest` follows a "://". A lone user of a web address is a token as a rule, and elsewhere a login name. */
function maskUserInfo(rest: string, before: string): string {
  if (!rest.includes("@")) return rest;
  const withPassword = /^([^\s"/:?#[]*:)(?:[^\s"/]*|(?!\d+[/?#])[^\s"@]*)@/;
  if (withPassword.test(rest)) return rest.replace(withPassword, `$1${MASK}@`);
  return /(http|ws)s?$/i.test(before.slice(-5)) ? rest.replace(/^[^\s"'/?#]+@/, `${MASK}@`) : rest;
}

/** Masks credentials by the name of their option, header or key, by their place in a URL, and by well-known shapes. */
export function maskSecrets(text: string): string {
  const withoutUsers = text.includes("@")
    ? text
        .split("://")
        .map((part, index, parts) => (index === 0 ? part : maskUserInfo(part, parts[index - 1] ?? "")))
        .join("://")
    : text;
  return maskNamedValues(withoutUsers.replace(PRIVATE_KEY, `$1${MASK}`))
    .replace(AFTER_PREFIX, `$1${MASK}`)
    .replace(TOKEN_SHAPE, MASK);
}
