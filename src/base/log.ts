import { writeSync } from "node:fs";
import { createConsola, type LogObject } from "consola/core";
import { escapeForDisplay } from "./display.ts";
import type { LogFile } from "./log-file.ts";
import { maskSecrets } from "./secrets.ts";

const MAX_MESSAGE_LENGTH = 8192;
/** Masking reads well past the cut, since a credential may be known only by what follows it, but not without end. */
const MAX_MASKED_LENGTH = 8 * MAX_MESSAGE_LENGTH;

function maskedStart(message: string): string {
  const masked = maskSecrets(message.slice(0, MAX_MASKED_LENGTH));
  return message.length > MAX_MASKED_LENGTH ? masked.slice(0, -MAX_MESSAGE_LENGTH) : masked;
}

function lineOf(message: string): string {
  const shown = escapeForDisplay(maskedStart(message));
  if (shown.length <= MAX_MESSAGE_LENGTH && message.length <= MAX_MASKED_LENGTH) return shown;
  return `${shown.slice(0, MAX_MESSAGE_LENGTH).toWellFormed()}... (cut from ${message.length} characters)`;
}

let file: LogFile | undefined;

export function logLine(type: string, message: string, date = new Date()): string {
  return `${date.toISOString()} ${type.padEnd(5)} ${lineOf(message)}\n`;
}

/** From now on each line goes to this file too. */
export function keepLogIn(logFile: LogFile): void {
  file = logFile;
}

function writeLine({ date, type, args }: LogObject): void {
  const line = logLine(type, args.join(" "), date);
  file?.append(line);
  try {
    if (!file?.wasStderr) writeSync(2, line);
  } catch {
    // A closed terminal or a full disk must not take the service down with its log.
  }
}

/** One masked and escaped line on stderr per call. The core build of consola starts in a third of the time of the full one. */
export const log = createConsola({ level: 3, throttle: 0, reporters: [{ log: writeLine }] });
