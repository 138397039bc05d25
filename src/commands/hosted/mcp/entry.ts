import * as z from "zod/mini";
import { check } from "../../../base/schema.ts";

/** The longest wait that a timer can hold. */
const LONGEST_MS = 2 ** 31 - 1;

const text = z.optional(z.string().check(z.trim()));
const word = z.optional(z.string().check(z.trim(), z.toLowerCase()));
const texts = z._default(z.array(z.string()), []);
const values = z._default(
  z.record(z.string(), z.pipe(z.union([z.string(), z.number(), z.boolean()]), z.transform(String))),
  {},
);
const duration = z.optional(
  z.pipe(
    z.number().check(z.positive()),
    z.transform((ms) => Math.min(ms, LONGEST_MS)),
  ),
);

const entrySchema = z.object({
  command: text,
  args: texts,
  env: values,
  cwd: text,
  workingDirectory: text,
  url: text,
  transport: word,
  type: word,
  headers: values,
  sslVerify: z.optional(z.boolean()),
  clientCert: text,
  clientKey: text,
  auth: word,
  oauth: z.optional(z.unknown()),
  connectionTimeoutMs: duration,
  requestTimeoutMs: duration,
  toolFilter: z.prefault(z.object({ include: texts, exclude: texts }), {}),
});

/** One of `nodeHost.mcp.servers`. */
export type ServerEntry = z.infer<typeof entrySchema> & { transport: "stdio" | "sse" | "streamable-http" };

function transportOf({ command, url, transport, type }: z.infer<typeof entrySchema>): ServerEntry["transport"] {
  if (command) return "stdio";
  if (!url) throw new Error("it needs a command or a url");
  if (!/^https?:$/.test(URL.parse(url)?.protocol ?? "")) throw new Error("its url must be an http or https address");
  const named = transport || (type === "http" ? "streamable-http" : type) || "sse";
  if (named === "sse" || named === "streamable-http") return named;
  throw new Error('with a url, its transport is "streamable-http" or "sse"');
}

/** Throws with what is wrong, and quotes no value. */
export function readEntry(name: string, value: unknown): ServerEntry {
  if (!name || name !== name.trim()) throw new Error("its name is empty, or begins or ends with a space");
  const entry = check(entrySchema, value);
  if (!entry.ok) throw new Error(entry.problem);
  if (entry.value.auth === "oauth" || entry.value.oauth) throw new Error("a node cannot sign in with OAuth");
  return { ...entry.value, transport: transportOf(entry.value) };
}

/** Only `*` is special, and it stands for any text. */
function matches(pattern: string, name: string): boolean {
  const [first = "", ...rest] = pattern.trim().split("*");
  const last = rest.pop();
  if (last === undefined) return name === first;
  let at = first.length;
  for (const part of rest) {
    at = name.indexOf(part, at);
    if (at < 0) return false;
    at += part.length;
  }
  return name.startsWith(first) && name.slice(at).endsWith(last);
}

export function passesFilter({ include, exclude }: ServerEntry["toolFilter"], tool: string): boolean {
  const fits = (pattern: string): boolean => matches(pattern, tool);
  return (include.length === 0 || include.some(fits)) && !exclude.some(fits);
}
