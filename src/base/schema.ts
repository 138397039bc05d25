import * as z from "zod/mini";
import english from "zod/v4/locales/en.js";

const { localeError } = english();

export type Checked<T> = { ok: true; value: T } | { ok: false; problem: string };

/** Validates a value. A problem names the place and the rule, never the value, which may be a secret. */
export function check<T>(schema: z.ZodMiniType<T>, value: unknown): Checked<T> {
  const result = z.safeParse(schema, value, { error: localeError });
  if (result.success) return { ok: true, value: result.data };
  const problems = result.error.issues
    .slice(0, 3)
    .map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message));
  return { ok: false, problem: problems.join("; ") };
}

export function checkJson<T>(schema: z.ZodMiniType<T>, text: string): Checked<T> {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    return { ok: false, problem: "not valid JSON" };
  }
  return check(schema, value);
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
