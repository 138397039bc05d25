import { fstatSync, writeSync } from "node:fs";
import { escapeForDisplay } from "../base/display.ts";
import type { Environment } from "../state/profile.ts";

// console.log, and not process.stdout, whose first use costs more than the rest of a short command.

export function isTerminal(fd: number): boolean {
  return fstatSync(fd).isCharacterDevice() && require("node:tty").isatty(fd);
}

export function usesColour(env: Environment): boolean {
  return !env.NO_COLOR && env.TERM !== "dumb" && isTerminal(1);
}

/** One line with sorted keys, as upstream prints it. */
export function jsonLine(value: unknown): string {
  return JSON.stringify(value, (_key, inner: unknown) =>
    typeof inner === "object" && inner !== null && !Array.isArray(inner)
      ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1)))
      : inner,
  );
}

/** Separated by tabs for a script, aligned for a person. */
export function printTable(rows: readonly (readonly string[])[]): void {
  const cells = rows.map((row) => row.map(escapeForDisplay));
  const widths = (cells[0] ?? []).map((_, column) =>
    cells.reduce((most, row) => Math.max(most, Bun.stringWidth(row[column] ?? "")), 0),
  );
  const pad = (cell: string, column: number): string =>
    cell + " ".repeat((widths[column] ?? 0) - Bun.stringWidth(cell));
  const aligned = isTerminal(1);
  for (const row of cells) console.log(aligned ? row.map(pad).join("  ").trimEnd() : row.join("\t"));
}

export function printFailure(program: string, json: boolean, code: string, message: string): void {
  const text = json
    ? jsonLine({ ok: false, error: { code, message } })
    : `${program}: ${message.split("\n").map(escapeForDisplay).join("\n  ")}`;
  // console.error would colour it on a terminal, JSON too.
  writeSync(2, `${text}\n`);
}
