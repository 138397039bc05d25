// What the node host remembers between runs, and what it and the app are called.
import { hostname } from "node:os";
import { join } from "node:path";
import * as z from "zod/mini";
import { Failure } from "../base/failure.ts";
import { checkJson } from "../base/schema.ts";
import { readText, writePrivateFile } from "../state/files/text.ts";
import type { Profile } from "../state/profile.ts";

const text = z.optional(z.string());

/** The fields have the names that upstream's host stores them under. */
export const hostSettingsSchema = z.object({
  gateway: z.optional(
    z.object({
      host: text,
      port: z.optional(z.int().check(z.gte(1), z.lte(65535))),
      tls: z.optional(z.boolean()),
      tlsFingerprint: text,
      contextPath: text,
    }),
  ),
  displayName: text,
  /** Tells the Gateway which installation this is. The node's id is that of its key. */
  nodeId: text,
  /** Offers only these. */
  commands: z.optional(z.array(z.string())),
});
export type HostSettings = z.infer<typeof hostSettingsSchema>;

const recordSchema = z.object({
  settings: hostSettingsSchema,
  /** The name of the last run, which a service's own flags may have given. */
  shownAs: text,
  /** A Gateway has issued a token to this key, even if it has since been revoked. */
  paired: z.optional(z.boolean()),
  /** Present if the key is that of upstream's host: what that host had stored when we last looked. */
  upstream: z.optional(z.object({ settings: hostSettingsSchema, tokenHash: text })),
});
export type HostRecord = z.infer<typeof recordSchema>;

function recordPath({ hostDir }: Profile): string {
  return join(hostDir, "node-host.json");
}

export function readHostRecord(profile: Profile): HostRecord | undefined {
  const path = recordPath(profile);
  const json = readText(path);
  if (json === undefined) return undefined;
  const record = checkJson(recordSchema, json);
  if (record.ok) return record.value;
  throw new Failure("invalid_file", `${path} is damaged (${record.problem}). Remove it, and give the flags again.`);
}

export function writeHostRecord(profile: Profile, record: HostRecord): void {
  const json = `${JSON.stringify(record, undefined, 2)}\n`;
  if (json !== readText(recordPath(profile))) writePrivateFile(recordPath(profile), json);
}

export function defaultHostName(): string {
  return `${hostname()} (node host)`;
}

/** The computer's name, unless the node host has it: the Gateway refuses a name that two nodes answer to. */
export function appNodeName(profile: Profile): string {
  const letters = (name: string): string => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
  try {
    if (letters(readHostRecord(profile)?.shownAs ?? "") === letters(hostname())) return `${hostname()} (app)`;
  } catch {
    // The node host reports it, and does not run.
  }
  return hostname();
}
