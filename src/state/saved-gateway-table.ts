import type { HostDatabase } from "./host-database.ts";
import type { SecretStoreKind } from "./secrets.ts";

/** Names one set of an entry's secrets. New credentials get a new one, so that none is ever overwritten. */
export interface Revision {
  store: SecretStoreKind;
  revision: string;
}

/** All that a listing shows, and no secret. */
export interface SavedEntry extends Revision {
  id: string;
  name: string;
  url: string;
  auth: "none" | "token" | "password" | "browser";
  tlsFingerprint: string | null;
  /** These two describe a browser session. */
  subject: string | null;
  expiresAtMs: number | null;
}

export class SavedGatewayTable {
  constructor(private readonly database: HostDatabase) {}

  entries(): SavedEntry[] {
    return this.database.read((db) => db.query<SavedEntry, []>("SELECT * FROM saved_gateways").all()) ?? [];
  }

  put(entry: SavedEntry): void {
    const sql = `REPLACE INTO saved_gateways (id, name, url, auth, tlsFingerprint, subject, expiresAtMs, store, revision)
      VALUES ($id, $name, $url, $auth, $tlsFingerprint, $subject, $expiresAtMs, $store, $revision)`;
    this.database.write((db) => db.query(sql).run({ ...entry }));
  }

  delete(id: string): void {
    this.database.write((db) => db.run("DELETE FROM saved_gateways WHERE id = ?", [id]));
  }

  /** A keychain cannot be listed, so a revision is recorded before its secrets are written. */
  record({ revision, store }: Revision): void {
    this.database.write((db) => db.run("INSERT INTO secret_revisions VALUES (?, ?)", [revision, store]));
  }

  /** The revisions that no entry uses. */
  orphans(): Revision[] {
    const sql = "SELECT * FROM secret_revisions WHERE revision NOT IN (SELECT revision FROM saved_gateways)";
    return this.database.read((db) => db.query<Revision, []>(sql).all()) ?? [];
  }

  forget({ revision }: Revision): void {
    this.database.write((db) => db.run("DELETE FROM secret_revisions WHERE revision = ?", [revision]));
  }
}
