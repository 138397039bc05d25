import type { Id, Signature } from "./types.ts";

/** One entry of a framework's table. */
export interface Declared {
  readonly framework: string;
  /** A class, a protocol or a table of function pointers. Empty for a function. */
  readonly owner: string;
  /** A function's name, or a selector after "+" or "-". */
  readonly name: string;
  readonly signature: Signature;
}

export interface Implementation extends Declared {
  run(...args: unknown[]): unknown;
}

/** What makes the calls that the tables declare: the system's libraries, or in a test a recorder. */
export interface Runtime {
  call(declared: Declared, args: unknown[]): unknown;
  send(declared: Declared, receiver: Id, args: unknown[]): unknown;
  /** Calls the function at `offset` in the table that `self` points to, as IOKit's plug-ins need. */
  callThrough(declared: Declared, offset: number, self: bigint, args: unknown[]): unknown;
  classNamed(framework: string, name: string): Id;
  constant(framework: string, name: string): Id;
  address(framework: string, name: string): bigint;
  /** A new object, never released, that answers these selectors. */
  implement(methods: readonly Implementation[], foreignThread: boolean): Id;
}

let current: Runtime | undefined;

/** Each thread and each child process calls this once, before its first native call. */
export function useRuntime(runtime: Runtime | undefined): void {
  current = runtime;
}

export function runtime(): Runtime {
  if (!current) throw new Error("No Objective-C runtime is in use.");
  return current;
}

/** For code that runs with or without a desktop. A runtime in use is kept: it holds the memory of live blocks. */
export function ensureRuntime(make: () => Runtime): void {
  current ??= make();
}
