// Reads what upstream's node host has stored. Nothing of it is changed, so that host goes on working.
import type { Database } from "bun:sqlite";
import { existsSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { Failure } from "../base/failure.ts";
import { checkJson } from "../base/schema.ts";
import { SharedDatabase } from "../state/approvals/shared-database.ts";
import { readText } from "../state/files/text.ts";
import type { Environment, Profile } from "../state/profile.ts";
import { type HostSettings, hostSettingsSchema } from "./host-settings.ts";

export interface UpstreamHost {
  settings: HostSettings;
  /** Private, as PEM. */
  key: string;
  /** For the Gateway that `settings` names. Absent until it is paired. */
  token?: string;
}

const settingsSchema = z.extend(hostSettingsSchema, { version: z.literal(1) });
const keyFileSchema = z.object({ privateKeyPem: z.string() });
const tokenFileSchema = z.object({ tokens: z.object({ node: z.optional(z.object({ token: z.string() })) }) });

function parsed<T>(schema: z.ZodMiniType<T>, json: string | undefined, place: string): T | undefined {
  if (json === undefined) return undefined;
  const checked = checkJson(schema, json);
  if (checked.ok) return checked.value;
  throw new Failure(
    "invalid_file",
    `What OpenClaw's node host stored in ${place} is not understood (${checked.problem}). Try "openclaw doctor --fix", or use another --profile.`,
  );
}

function storedRows(db: Database): { settings?: string; key?: string; token?: string } {
  const tables = db.query<[string], []>("SELECT name FROM sqlite_master").values().flat();
  const select = (column: string, table: string, where: string): string | undefined =>
    tables.includes(table)
      ? db.query<{ value: string }, []>(`SELECT ${column} AS value FROM ${table} WHERE ${where}`).get()?.value
      : undefined;
  const primary = "identity_key = 'primary'";
  const ofPrimary = `device_id = (SELECT device_id FROM device_identities WHERE ${primary})`;
  const key = select("private_key_pem", "device_identities", primary);
  return {
    settings: select("value_json", "config_machine_state", "state_key = 'nodeHost.config'"),
    key,
    token: key && select("token", "device_auth_tokens", `role = 'node' AND ${ofPrimary}`),
  };
}

/** Undefined unless that host has run here. A key alone may be that of a Gateway, or of upstream's CLI. */
export async function readUpstreamHost(profile: Profile, env: Environment): Promise<UpstreamHost | undefined> {
  const database = new SharedDatabase(profile, env);
  const rows = existsSync(database.path)
    ? await database.transact("read", storedRows).finally(() => database.close())
    : {};
  // Older releases kept each part in a file.
  const inFile = <T>(schema: z.ZodMiniType<T>, name: string): T | undefined => {
    const path = join(profile.stateDir, name);
    return parsed(schema, readText(path), path);
  };
  const stored = parsed(settingsSchema, rows.settings, database.path) ?? inFile(settingsSchema, "node.json");
  const key = stored && (rows.key ?? inFile(keyFileSchema, "identity/device.json")?.privateKeyPem);
  if (!stored || !key) return undefined;
  const { version: _, ...settings } = stored;
  return {
    settings,
    key,
    token: rows.token ?? inFile(tokenFileSchema, "identity/device-auth.json")?.tokens.node?.token,
  };
}
