import { JsonParseError, JsonParser } from "@croct/json5-parser";
import { Failure } from "../../base/failure.ts";
import { isRecord } from "../../base/schema.ts";

export type JsonValue = string | number | boolean | null | JsonValue[] | { [key: string]: JsonValue };

/** Whatever reads a file's value may then recurse. */
const MAX_NESTING = 100;

export const ONLY_COMMENTS = /^(?:\s|\/\/.*(?!.)|\/\*(?:[^*]|\*(?!\/))*\*\/)*$/;

/** Parses a file that people edit. For an edit, one with nothing but comments is an empty object. */
export function parseJson5(text: string, path: string): unknown {
  const value = parsed(text, path);
  if (!nestsDeeper(value, MAX_NESTING)) return value;
  throw new Failure(
    "invalid_file",
    `${path} is nested more than ${MAX_NESTING} deep. Correct it; it was left as it is.`,
  );
}

function nestsDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => nestsDeeper(inner, levels - 1));
}

function parsed(text: string, path: string): unknown {
  try {
    return Bun.JSON5.parse(text);
  } catch {
    if (ONLY_COMMENTS.test(text)) return {};
    throw new Failure(
      "invalid_file",
      `${path} is not valid JSON5${placeOfError(text)}. Correct it; it was left as it is.`,
    );
  }
}

export function parseJson5Object(text: string, path: string): Record<string, unknown> {
  const value = parseJson5(text, path);
  if (isRecord(value)) return value;
  throw new Failure("invalid_file", `${path} must hold an object, as in { key: value }.`);
}

/** Bun's parser is the faster, but does not say where it stopped. The text there may be a secret, so it is not quoted. */
function placeOfError(text: string): string {
  try {
    JsonParser.parse(text);
  } catch (error) {
    if (error instanceof JsonParseError)
      return ` at line ${error.location.start.line}, column ${error.location.start.column}`;
  }
  return "";
}
