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

/** With sorted keys, as upstream prints it: one line, unless `indent` is given. */
export function jsonLine(value: unknown, indent?: number): string {
  const json = JSON.stringify(
    value,
    (_key, inner: unknown) =>
      typeof inner === "object" && inner !== null && !Array.isArray(inner)
        ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1)))
        : inner,
    indent,
  );
  // JSON escapes only the first 32 controls, and these too can steer a terminal or reorder a line.
  return json.replace(
    /[\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

const COLOURS = { bold: 1, red: 31, green: 32, yellow: 33 };

export type Cell = string | { text: string; colour?: keyof typeof COLOURS };

/** Separated by tabs for a script. For a person it is aligned, and coloured when `env` is given and allows it. */
export function printTable(rows: readonly (readonly Cell[])[], env?: Environment): void {
  const textOf = (cell: Cell): string => escapeForDisplay(typeof cell === "string" ? cell : cell.text);
  if (!isTerminal(1)) {
    for (const row of rows) console.log(row.map(textOf).join("\t"));
    return;
  }
  const coloured = env && usesColour(env);
  // A row's last cell is not padded, so a note on a row of its own widens no column.
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.slice(0, -1).entries())
      widths[column] = Math.max(widths[column] ?? 0, Bun.stringWidth(textOf(cell)));
  }
  const show = (cell: Cell, column: number): string => {
    const text = textOf(cell);
    const colour = coloured && typeof cell !== "string" && cell.colour;
    const padding = " ".repeat(Math.max(0, (widths[column] ?? 0) - Bun.stringWidth(text)));
    return (colour ? `\x1b[${COLOURS[colour]}m${text}\x1b[0m` : text) + padding;
  };
  for (const row of rows) console.log(row.map(show).join("  ").trimEnd());
}

/** Cells, or a note of ours on the row above. */
export type Row = Cell[] | { note: string; colour: "red" | "yellow" };

type Printing = { json: boolean; env: Environment };

/** A command's result, as JSON or as a table. In a pipe the notes go to stderr, so that a script gets only rows. */
export function printResult({ json, env }: Printing, result: unknown, rows: readonly Row[]): void {
  const cells = (row: Row): Cell[] => (Array.isArray(row) ? row : [{ text: `  ${row.note}`, colour: row.colour }]);
  if (json) console.log(jsonLine(result));
  else if (isTerminal(1)) printTable(rows.map(cells), env);
  else for (const row of rows) Array.isArray(row) ? printTable([row]) : warn(`  ${row.note}`);
}

/** A table under its titles. With no rows, a person is told `none` instead. */
export function printList(to: Printing, result: unknown, titles: string[], rows: Row[], none: string): void {
  if (to.json || rows.length > 0) printResult(to, result, [header(...titles), ...rows]);
  else warn(none);
}

export function header(...titles: string[]): Cell[] {
  return titles.map((text) => ({ text, colour: "bold" }));
}

/** A notice on stderr, so that it never mixes with a result. */
export function warn(notice: string): void {
  writeSync(2, `${escapeForDisplay(notice)}\n`);
}

/** Resolves when the reader has taken it, so that a slow one holds the writer back. */
export function relay(stream: "stdout" | "stderr", data: Uint8Array | string): Promise<void> {
  // A closed pipe rejects the promise. Without a listener, the stream's error event would end the process first.
  if (process[stream].listenerCount("error") === 0) process[stream].on("error", () => {});
  return new Promise((resolve, reject) => process[stream].write(data, (error) => (error ? reject(error) : resolve())));
}

export function printFailure(program: string, json: boolean, code: string, message: string): void {
  const text = json
    ? jsonLine({ ok: false, error: { code, message } })
    : `${program}: ${message.split("\n").map(escapeForDisplay).join("\n  ")}`;
  // console.error would colour it on a terminal, JSON too.
  writeSync(2, `${text}\n`);
}
