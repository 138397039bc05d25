// The secret source "store": what `openclaw secrets store set` keeps in OpenClaw's database.
import { Database } from "bun:sqlite";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Failure, messageOf } from "../../base/failure.ts";
import { isLockError } from "../files/database-file.ts";
import { eventually, NotYet } from "../files/waiting.ts";
import type { Profile } from "../profile.ts";

const ENTRY = `SELECT value FROM secret_store_entries
  WHERE scope_kind = 'team' AND scope_id = '' AND name = ? AND deleted_at_ms IS NULL`;

export async function secretFromStore(
  id: string,
  profile: Profile,
  refuse: (problem: string) => Failure,
): Promise<string> {
  const path = join(profile.stateDir, "state", "openclaw.sqlite");
  const entry = await eventually(() => {
    if (!existsSync(path)) return undefined;
    try {
      using db = new Database(path, { readonly: true });
      const hasStore = db.query("SELECT 1 FROM sqlite_master WHERE name = 'secret_store_entries'").get();
      return hasStore ? db.query<{ value: string }, [string]>(ENTRY).get(id) : undefined;
    } catch (error) {
      const failure = refuse(`is kept in ${path}, which cannot be read (${messageOf(error)})`);
      throw isLockError(error) ? new NotYet(failure.code, failure.message) : failure;
    }
  });
  if (entry) return entry.value;
  throw refuse(`names ${id}, which is not in the secret store. Add it with "openclaw secrets store set"`);
}
