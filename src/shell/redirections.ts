import { posix } from "node:path";
import type { HereDoc, Redirect } from "unbash";
import type { Dialect } from "./dialect.ts";
import { isPlainBody } from "./expansions.ts";
import type { Hazard } from "./hazard.ts";
import { MAX_PATH } from "./programs.ts";
import { isComputed, type Word } from "./word.ts";

const NO_FILE = /^\/dev\/(null|stdout|stderr)$/;

function descriptorOf({ descriptor }: Redirect | HereDoc, absent: number): number | undefined {
  if (!descriptor) return absent;
  return descriptor.type === "FileDescriptor" && descriptor.end - descriptor.pos === 1 ? descriptor.value : undefined;
}

/** Whether a word can name no device, nor bash's /dev/tcp, whatever it expands to. */
export function namesPlainFile(word: Word): boolean {
  if (isComputed(word)) return /^[\w.][\w.-]*\//.test(word.terms?.[0]?.text ?? "") && !word.terms?.[1];
  const { value } = word;
  if (value.length > MAX_PATH || /[{}]/.test(value)) return false;
  // bash looks at the path as it is written, and the system at where it leads.
  return value === "/dev/null" || ![value, posix.normalize(value)].some((path) => path.startsWith("/dev/"));
}

/**
 * What a redirection does besides joining or silencing output: "reads" for input from a file.
 * Input is taken on descriptor 0 alone, since /dev/stderr would reopen for writing a file that 2 reads.
 */
export function effectOfRedirect(node: Redirect, target: Word, isPlainFile: boolean): Hazard | undefined {
  const { operator } = node;
  const subject = target.value;
  const literal = target.expansion === "none";
  if (operator === "<") return { kind: descriptorOf(node, 0) === 0 && isPlainFile ? "reads" : "opens", subject };
  const isOutput = [1, 2].includes(descriptorOf(node, 1) ?? 0);
  if (operator === "<&" || (operator === ">&" && literal && /^(\d+|-)$/.test(subject))) {
    const joins = operator === ">&" && isOutput && /^[12]$/.test(subject);
    return joins ? undefined : { kind: "unreadable", subject: `the redirection ${operator}${subject}` };
  }
  const silences = isOutput && literal && NO_FILE.test(subject) && operator !== "<>";
  return silences ? undefined : { kind: "writes", subject };
}

/** Whether every shell finds the same body, and does no more than fill in its variables. `end` is that of the enclosing script. */
export function isPlainHereDoc(node: HereDoc, source: string, end: number, dialect: Dialect): boolean {
  const { delimiter, body, closing } = node;
  if (!delimiter || !closing || descriptorOf(node, 0) !== 0) return false;
  if (!/^(\\?\w[\w.-]*|'\w[\w.-]*'|"\w[\w.-]*")$/.test(delimiter.text)) return false;
  const startsOnNextLine = source.indexOf("\n", node.end) === body.pos - 1;
  const endsItsLine = closing.end <= end && (source[closing.end] ?? "\n") === "\n";
  // Within a substitution, bash also ends the body at a line that only starts with the delimiter.
  const endsEarly = end < source.length && new RegExp(`^\\t*${delimiter.value}.*\\)`, "m").test(body.text);
  return startsOnNextLine && endsItsLine && !endsEarly && (delimiter.quoted || isPlainBody(body, dialect));
}
