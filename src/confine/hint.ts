import { accessSync, constants } from "node:fs";
import { dirname, resolve } from "node:path";
import { escapeForDisplay } from "../base/display.ts";
import { codeOf } from "../base/failure.ts";
import { isWithin } from "../base/paths.ts";
import type { RunResult } from "../process/run.ts";
import { shellQuote } from "../shell/word.ts";
import { isWhollyWritable } from "./access.ts";
import type { Limits } from "./limits.ts";
import { accessTo, isPlainFolder, rootToOffer } from "./places/access.ts";
import { Survey } from "./places/survey.ts";

/** Only the end of each stream is read, and the start of each line. */
const TAIL_CHARS = 16_384;
const LINE_CHARS = 1000;
const MAX_LINES = 8;
const NOT_EXECUTABLE = 126;

const DENIED =
  /permission denied|operation not permitted|read-only file ?system|readonly database|unable to open database file|\b(EACCES|EPERM|EROFS)\b|invalid cross-device link/i;
const PRIVILEGE = /no new privileges|sudo: .*(setuid|effective uid|unable to|not permitted)/i;
const NETWORK =
  /could not resolve|couldn't connect|failed to connect|name resolution|network is unreachable|nodename nor servname|getaddrinfo|\b(EAI_AGAIN|ENOTFOUND|ENETUNREACH)\b|\/socket\.py"|\b(socket|connect|listen|urlopen|connection|dial)\b.*(denied|not permitted|EACCES|EPERM)/i;
const LOGIN = /permission denied \((publickey|password|keyboard)|could not read username|host key verification failed/i;
const SIGNAL = /\b(p?kill|killall|ptrace)\b/i;
/** A path in quotes, a word with a slash, or the word before the error. */
const PATHS =
  /['"‘`]([^'"’`]+)['"’`]|((?:\.{0,2}|~)\/[^\s:'"’`,)]+)|([^\s:'"’`]+): (?=permission|operation|read-only)/gi;

const WAY_OUT =
  "If it must run outside the sandbox, send it again with a first line `# unconfined: REASON`. The owner will be asked.";

const NO_FOLDER_HELPS = "This is not lifted by the owner's command for folders: openclaw-mac folders allow DIR";

interface About {
  /** Where the command did its work. */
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
  if (shows(PRIVILEGE)) return `sudo, which cannot work in it. ${NO_FOLDER_HELPS}`;
  if (!limits.network && shows(NETWORK)) return `the network, since sandbox.network is false. ${NO_FOLDER_HELPS}`;

  const denials = lines.filter((line) => DENIED.test(line) && !LOGIN.test(line)).slice(0, MAX_LINES);
  const survey = new Survey();
  const paths = denials
    .filter((line) => !SIGNAL.test(line))
    .flatMap((line) => [...line.matchAll(PATHS)].slice(0, MAX_LINES))
    .map(([, quoted, slashed, bare]) => resolve(cwd, quoted ?? slashed ?? bare ?? ""))
    // Here, /proc/self would lead to the app.
    .map((path) => (isWithin(path, "/proc") ? path : survey.find(path).real));
  const folderOf = (path: string): string =>
    path === "/" || survey.find(dirname(path)).stat?.isDirectory() ? dirname(path) : folderOf(dirname(path));
  const hidden = paths.find((path) => accessTo(path, limits) === "hidden");
  if (hidden) return `${hidden}, which is hidden from commands. ${NO_FOLDER_HELPS}`;
  if (failed && shows(LOGIN)) return `a login, since keys and credentials are hidden from commands. ${NO_FOLDER_HELPS}`;
  // A script that lacks its x bit gets the same words, and the sandbox stops no readable program.
  if (denials.length === 0 || status === NOT_EXECUTABLE) return undefined;
  if (denials.every((line) => SIGNAL.test(line))) return `a signal to a process outside it. ${NO_FOLDER_HELPS}`;

  // After a success, a search that passed by the system's closed folders is no sign of the sandbox.
  if (!failed && denials.every((line) => /^(find|du|grep|rg|ls): /.test(line) && !/delete/.test(line)))
    return undefined;
  if (paths.length > 0 && paths.every(isClosedByItsMode)) return undefined;
  const closed = paths.filter((path) => accessTo(path, limits) === "read");
  const folder = folderToOffer();
  if (folder !== undefined && (paths.length === 0 || closed.some((path) => isWithin(path, folder))))
    return `a change in ${folder}, which is read-only. ${allow(folder)}`;
  if (closed[0]) {
    // A linked worktree commits into the .git of its main one.
    const start = folderOf(closed[0]).replace(/\/\.git(\/.*)?$/s, "") || "/";
    const root = rootToOffer(start, (each) => isPlainFolder(each, limits));
    return `a change to ${closed[0]}, which is read-only. ${allow(root)}`;
  }
  const split = process.platform === "linux" && paths.map(folderOf).find((each) => !isWhollyWritable(limits, each));
  if (split) {
    const instead = split === "/tmp" ? "Use $TMPDIR" : "Its subfolders can be changed";
    return `making or removing a name directly in ${split}, which holds a protected path. ${instead}. ${NO_FOLDER_HELPS}`;
  }
  if (!failed) return undefined;
  return `a change outside the allowed folders, or a look at a hidden file. ${allow()}`;
}

/** Then it would fail outside the sandbox too. */
function isClosedByItsMode(path: string): boolean {
  try {
    accessSync(path, constants.R_OK);
    return false;
  } catch (error) {
    return codeOf(error) === "EACCES";
  }
}
