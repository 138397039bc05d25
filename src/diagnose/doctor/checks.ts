import { messageOf } from "../../base/failure.ts";
import { settlesWithin } from "../../process/timer.ts";

export type Finding =
  { status: "ok" | "skipped"; detail: string } | { status: "warning" | "failed"; detail: string; fix: string };

export interface Check {
  name: string;
  /** The fix when `run` throws, or does not finish. */
  fix: string;
  run(signal: AbortSignal): Finding | Promise<Finding>;
}

export const ok = (detail: string): Finding => ({ status: "ok", detail });
export const skipped = (detail: string): Finding => ({ status: "skipped", detail });
export const warning = (detail: string, fix: string): Finding => ({ status: "warning", detail, fix });
export const failed = (detail: string, fix: string): Finding => ({ status: "failed", detail, fix });

/** Several problems as one finding, or undefined when there is none. */
export function together(status: "warning" | "failed", problems: [detail: string, fix: string][]): Finding | undefined {
  const lines = (column: 0 | 1): string => [...new Set(problems.map((problem) => problem[column]))].join("\n");
  return problems.length > 0 ? { status, detail: lines(0), fix: lines(1) } : undefined;
}

/** All at once. One that throws or hangs fails alone. */
export function runChecks(checks: readonly Check[], limitMs: number): Promise<(Finding & { name: string })[]> {
  return Promise.all(
    checks.map(async ({ name, fix, run }) => {
      const giveUp = new AbortController();
      const finding = Promise.try(run, giveUp.signal).catch((error: unknown) => failed(messageOf(error), fix));
      if (await settlesWithin(finding, limitMs)) return { name, ...(await finding) };
      giveUp.abort();
      return { name, ...failed(`The check did not finish in ${limitMs / 1000} s.`, fix) };
    }),
  );
}
