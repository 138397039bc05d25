// How Swift's Codable writes JSON, in both directions. The schemas read; the `encode` functions write.
import * as z from "zod/mini";
import { Failure } from "../base/failure.ts";
import { check, isRecord } from "../base/schema.ts";
import type { Point, Rect, Size } from "../desktop/desktop.ts";

/** Swift's reference date, 2001-01-01, in Unix time. */
const REFERENCE_DATE_SECONDS = 978_307_200;

/** A case of a Swift enum. Every request and every reply is one. */
export interface Case {
  name: string;
  payload?: unknown;
}

/** `{"name":{"_0":payload}}`, or `{"name":{}}` without a payload. */
export function encodeCase({ name, payload }: Case): string {
  return JSON.stringify({ [name]: { _0: payload } });
}

/** Throws "decodingFailed". */
export function decodeCase(text: string): Case {
  let document: unknown;
  try {
    document = JSON.parse(text);
  } catch {
    throw new Failure("decodingFailed", "The message is not valid JSON.");
  }
  const [entry, second] = isRecord(document) ? Object.entries(document) : [];
  if (entry && !second && isRecord(entry[1])) return { name: entry[0], payload: entry[1]._0 ?? undefined };
  throw new Failure("decodingFailed", 'The message must hold exactly one case, as in {"permissionsStatus":{}}.');
}

/** Throws "decodingFailed". */
export function decodePayload<T>(schema: z.ZodMiniType<T>, { name, payload }: Case): T {
  const checked = check(schema, payload);
  if (checked.ok) return checked.value;
  throw new Failure("decodingFailed", `Cannot read ${name}: ${checked.problem}.`);
}

function read<Wire, Value>(schema: z.ZodMiniType<Wire>, convert: (wire: Wire) => Value): z.ZodMiniType<Value> {
  return z.pipe(schema, z.transform(convert));
}

/** A Swift optional: absent or null. */
export function maybe<T>(schema: z.ZodMiniType<T>) {
  return z.optional(read(z.nullable(schema), (value) => value ?? undefined));
}

/** An enum without raw values, such as `{"native":{}}`. It reads as the case's name. */
export function unitEnum<const Name extends string>(...names: Name[]): z.ZodMiniType<Name> {
  const cases = names.map((name) => read(z.strictObject({ [name]: z.object({}) }), () => name));
  return z.union(cases, `must be one of ${names.map((name) => `{"${name}":{}}`).join(", ")}`);
}

export const encodeUnit = (name: string): Record<string, object> => ({ [name]: {} });

const pair = z.tuple([z.number(), z.number()]);

export const point = read(pair, ([x, y]): Point => ({ x, y }));
export const size = read(pair, ([width, height]): Size => ({ width, height }));
export const rect = read(z.tuple([point, size]), ([origin, extent]): Rect => ({ ...origin, ...extent }));
export const data = read(z.base64(), (text): Uint8Array => Uint8Array.fromBase64(text));
/** Reads as milliseconds of Unix time. */
export const referenceDate = read(z.number(), (seconds) => (seconds + REFERENCE_DATE_SECONDS) * 1000);

const encodePoint = ({ x, y }: Point): number[] => [x, y];
export const encodeSize = ({ width, height }: Size): number[] => [width, height];
export const encodeRect = (bounds: Rect): number[][] => [encodePoint(bounds), encodeSize(bounds)];
export const encodeData = (bytes: Uint8Array): string => bytes.toBase64();
/** Without a fraction, which older decoders refuse. */
export const encodeDate = (unixMs: number): string => `${new Date(unixMs).toISOString().slice(0, 19)}Z`;
