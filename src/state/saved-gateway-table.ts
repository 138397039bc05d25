import { NotYet } from "./files/waiting.ts";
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
  private lastRead: SavedEntry[] | undefined;

  constructor(private readonly database: HostDatabase) {}

  /** Only the app writes them, and a lock can keep it from reading only before its first write. */
  entries(): SavedEntry[] {
    try {
      this.lastRead = this.database.read((db) => db.query<SavedEntry, []>("SELECT * FROM saved_gateways").all()) ?? [];
    } catch (error) {
      if (!(error instanceof NotYet && this.lastRead)) throw error;
    }
    return this.lastRead;
  }

  async put(entry: SavedEntry): Promise<void> {
    const sql = `REPLACE INTO saved_gateways (id, name, url, auth, tlsFingerprint, subject, expiresAtMs, store, revision)
      VALUES ($id, $name, $url, $auth, $tlsFingerprint, $subject, $expiresAtMs, $store, $revision)`;
    await this.database.write((db) => db.query(sql).run({ ...entry }));
  }

  async delete(id: string): Promise<void> {
    await this.database.write((db) => db.run("DELETE FROM saved_gateways WHERE id = ?", [id]));
  }

  /** A keychain cannot be listed, so a revision is recorded before its secrets are written. */
  async record({ revision, store }: Revision): Promise<void> {
    await this.database.write((db) => db.run("INSERT INTO secret_revisions VALUES (?, ?)", [revision, store]));
  }

  /** The revisions that no entry uses. */
  orphans(): Revision[] {
    const sql = "SELECT * FROM secret_revisions WHERE revision NOT IN (SELECT revision FROM saved_gateways)";
    return this.database.read((db) => db.query<Revision, []>(sql).all()) ?? [];
  }

  async forget({ revision }: Revision): Promise<void> {
    await this.database.write((db) => db.run("DELETE FROM secret_revisions WHERE revision = ?", [revision]));
  }
}
