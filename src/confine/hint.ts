import { dirname, resolve } from "node:path";
import { escapeForDisplay } from "../base/display.ts";
import { isWithin } from "../base/paths.ts";
import type { RunResult } from "../process/run.ts";
import { shellQuote } from "../shell/word.ts";
import type { Limits } from "./limits.ts";
import { accessTo, isPlainFolder, rootToOffer } from "./places/access.ts";
import { Survey } from "./places/survey.ts";

/** Only the end of each stream is read, and the start of each line. */
const TAIL_CHARS = 16_384;
const LINE_CHARS = 1000;
const MAX_LINES = 8;
const NOT_EXECUTABLE = 126;

const DENIED =
  /permission denied|operation not permitted|read-only file ?system|readonly database|\b(EACCES|EPERM|EROFS)\b|invalid cross-device link/i;
const PRIVILEGE = /no new privileges|sudo: .*(setuid|effective uid|unable to|not permitted)/i;
const NETWORK =
  /could not resolve|couldn't connect|failed to connect|name resolution|network is unreachable|nodename nor servname|getaddrinfo|\b(EAI_AGAIN|ENOTFOUND|ENETUNREACH)\b|\b(socket|connect|listen)\b.*(denied|not permitted|EACCES|EPERM)/i;
const LOGIN = /permission denied \((publickey|password|keyboard)|could not read username|host key verification failed/i;
const SIGNAL = /\b(p?kill|killall|ptrace)\b/i;
/** A path in quotes, a word with a slash, or the word before the error. */
const PATHS =
  /['"‘`]([^'"’`]+)['"’`]|((?:\.{0,2}|~)\/[^\s:'"’`,)]+)|([^\s:'"’`]+): (?=permission|operation|read-only)/gi;

const WAY_OUT =
  "If it must run outside the sandbox, send it again with a first line `# unconfined: REASON`. The owner will be asked.";

interface About {
  cwd: string;
  /** The folder that may be offered for `cwd`. Finding it takes a look at the disk. */
  folderToOffer(): string | undefined;
  limits: Limits;
}

/** Two lines for the stderr of a confined command that the sandbox seems to have stopped. No newline follows them. */
export function sandboxHint(result: RunResult, about: About): string | undefined {
  if (result.timedOut || result.cancelled) return undefined;
  const lines = (result.exitCode === 0 ? [result.stderr] : [result.stderr, result.stdout])
    .flatMap((text) => text.slice(-TAIL_CHARS).split("\n"))
    .map((line) => line.slice(0, LINE_CHARS));
  const blocked = whatIsBlocked(lines, result.exitCode, about);
  return (
    blocked && `${escapeForDisplay(`openclaw-mac: The sandbox probably blocked ${blocked}`)}\nopenclaw-mac: ${WAY_OUT}`
  );
}

function whatIsBlocked(
  lines: readonly string[],
  status: number | undefined,
  { cwd, folderToOffer, limits }: About,
): string | undefined {
  const failed = status !== 0;
  const allow = (dir?: string): string =>
    `The owner can allow a folder with: openclaw-mac folders allow ${dir ? shellQuote(dir) : "DIR"}`;
  const shows = (pattern: RegExp): boolean => lines.some((line) => pattern.test(line));
  if (shows(PRIVILEGE)) return `sudo, which cannot work in it. ${allow()}`;
  if (!limits.network && shows(NETWORK)) return `the network, since sandbox.network is false. ${allow()}`;

  const denials = lines.filter((line) => DENIED.test(line) && !LOGIN.test(line)).slice(0, MAX_LINES);
  const survey = new Survey();
  const paths = denials
    .filter((line) => !SIGNAL.test(line))
    .flatMap((line) => [...line.matchAll(PATHS)].slice(0, MAX_LINES))
    .map(([, quoted, slashed, bare]) => survey.find(resolve(cwd, quoted ?? slashed ?? bare ?? "")).real);
  const hidden = paths.find((path) => accessTo(path, limits) === "hidden");
  if (hidden) return `${hidden}, which is hidden from commands and cannot be allowed. ${allow()}`;
  if (failed && shows(LOGIN)) return `a login, since keys and credentials are hidden from commands. ${allow()}`;
  // A script that lacks its x bit gets the same words, and the sandbox stops no readable program.
  if (denials.length === 0 || status === NOT_EXECUTABLE) return undefined;
  if (denials.every((line) => SIGNAL.test(line))) return `a signal to a process outside it. ${allow()}`;

  // After a success, a search that passed by the system's closed folders is no sign of the sandbox.
  if (!failed && denials.every((line) => /^(find|du|grep|rg|ls): /.test(line) && !/delete/.test(line)))
    return undefined;
  const closed = paths.filter((path) => accessTo(path, limits) === "read");
  const folder = folderToOffer();
  if (folder !== undefined && (paths.length === 0 || closed.some((path) => isWithin(path, folder))))
    return `a change in ${folder}, which is read-only. ${allow(folder)}`;
  if (closed[0]) {
    let nearest = dirname(closed[0]);
    while (nearest !== "/" && !survey.find(nearest).stat?.isDirectory()) nearest = dirname(nearest);
    const root = rootToOffer(nearest, (each) => isPlainFolder(each, limits));
    return `a change to ${closed[0]}, which is read-only. ${allow(root)}`;
  }
  if (!failed) return undefined;
  return `a change outside the allowed folders, or a look at a hidden file. ${allow()}`;
}
