import type { FailureCode } from "./failure-codes.ts";

type SystemCode = `E${Uppercase<string>}` | `SQLITE_${string}`;

/** An expected error. `code` is for programs and stays stable; the message says what happened and what to do next. */
export class Failure<Code extends string = FailureCode> extends Error {
  constructor(
    readonly code: NoInfer<Code>,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** A failure that another thread or process reported. Its code is passed on as it came. */
export function relayed(code: string, message: string): Failure {
  return new Failure(code as FailureCode, message);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The code of a Failure or of a system error, such as ENOENT. */
export function codeOf(error: unknown): FailureCode | SystemCode | undefined {
  const code = error instanceof Error && "code" in error ? error.code : undefined;
  return typeof code === "string" ? (code as FailureCode) : undefined;
}
