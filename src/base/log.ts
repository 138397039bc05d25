import { writeSync } from "node:fs";
import { createConsola, type LogObject } from "consola/core";
import { escapeForDisplay } from "./display.ts";

function writeLine({ date, type, args }: LogObject): void {
  try {
    writeSync(2, `${date.toISOString()} ${type.padEnd(5)} ${escapeForDisplay(args.join(" "))}\n`);
  } catch {
    // A closed terminal or a full disk must not take the service down with its log.
  }
}

/** One escaped line on stderr per call. The core build of consola starts in a third of the time of the full one. */
export const log = createConsola({ level: 3, throttle: 0, reporters: [{ log: writeLine }] });
