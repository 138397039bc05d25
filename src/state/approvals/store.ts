import type { Database } from "bun:sqlite";
import { join } from "node:path";
import { Failure } from "../../base/failure.ts";
import { type ApprovalsDocument, EMPTY_DOCUMENT, parseDocument } from "../../policy/document.ts";
import type { PolicyChanges } from "../audit/changes.ts";
import type { Source } from "../audit/record.ts";
import { eventually } from "../files/waiting.ts";
import { type Environment, expandHome, type Profile } from "../profile.ts";
import { type Legacy, LegacyFile } from "./legacy-file.ts";
import { SharedDatabase } from "./shared-database.ts";

const MAX_SOCKET_PATH_BYTES = 103;

export interface StoredApprovals {
  readonly document: ApprovalsDocument;
  /** The stored text, absent while there is no row. */
  readonly json?: string;
}

export interface ExecSocket {
  path: string;
  token: string;
}

function fitsSocket(path: string): boolean {
  return Buffer.byteLength(path) <= MAX_SOCKET_PATH_BYTES;
}

function rowOf(db: Database): string | undefined {
  return db
    .query<{ raw_json: string }, []>("SELECT raw_json FROM exec_approvals_config WHERE config_key = 'current'")
    .get()?.raw_json;
}

export function hashOf({ json }: StoredApprovals): string {
  return `${json === undefined ? "missing:" : ""}${Bun.SHA256.hash(json ?? "", "hex")}`;
}

/** The columns that upstream derives from the document on every write. */
export function derivedColumns({
  socket,
  defaults,
  agents,
}: ApprovalsDocument): Record<string, string | number | null> {
  return {
    socket_path: socket.path ?? null,
    has_socket_token: Number(!!socket.token),
    default_security: defaults.security ?? null,
    default_ask: defaults.ask ?? null,
    default_ask_fallback: defaults.askFallback ?? null,
    auto_allow_skills: defaults.autoAllowSkills === undefined ? null : Number(defaults.autoAllowSkills),
    agent_count: Object.keys(agents).length,
    allowlist_count: Object.values(agents).reduce((count, agent) => count + (agent.allowlist?.length ?? 0), 0),
  };
}

/**
 * The approvals document, which the Gateway and `openclaw approvals` write too. Every use reads the row afresh.
 * A malformed one is a "malformed_policy" Failure, so it is neither obeyed nor overwritten.
 */
export class ApprovalsStore {
  private readonly database: SharedDatabase;
  private readonly legacy: LegacyFile;
  private lastParsed: StoredApprovals = { document: EMPTY_DOCUMENT };

  constructor(
    private readonly profile: Profile,
    env: Environment,
    private readonly changes?: PolicyChanges,
  ) {
    this.database = new SharedDatabase(profile, env);
    this.legacy = new LegacyFile(profile, env);
  }

  get location(): string {
    return `${this.database.path}#exec_approvals_config`;
  }

  get defaultSocketPath(): string {
    const path = join(this.profile.stateDir, "exec-approvals.sock");
    if (this.profile.name === "default" || fitsSocket(path)) return path;
    return `/tmp/openclaw-${process.geteuid?.()}/exec-approvals-${Bun.SHA256.hash(path, "hex").slice(0, 16)}.sock`;
  }

  async read(signal?: AbortSignal): Promise<StoredApprovals> {
    if (this.legacy.exists()) await this.importLegacy(signal);
    return this.database.transact("read", (db) => this.load(db), signal);
  }

  /** As `read`, but it creates no database and imports nothing. */
  async peek(): Promise<StoredApprovals> {
    const legacy = this.legacy.exists() ? await eventually(() => this.legacy.read()) : undefined;
    if (this.database.isAbsent()) return { document: legacy?.document ?? EMPTY_DOCUMENT };
    return this.database.transact("read", (db) =>
      legacy ? { document: this.withLegacy(db, legacy)[1] } : this.load(db),
    );
  }

  /**
   * Stores the document that `change` passes to `save`, unless it has changed since `change` saw it: then that runs again.
   * Nothing is locked if nothing is saved. `by` asked for it.
   */
  async update<T>(
    change: (stored: StoredApprovals, save: (next: ApprovalsDocument) => StoredApprovals) => T,
    signal?: AbortSignal,
    by?: Source,
  ): Promise<T> {
    if (this.legacy.exists()) await this.importLegacy(signal);
    let saved: [before: ApprovalsDocument, after: ApprovalsDocument] | undefined;
    const result = await this.database.transact(
      "may-write",
      (db) => {
        saved = undefined;
        const stored = this.load(db);
        return change(stored, (next) => {
          if (next === stored.document) return stored;
          saved = [stored.document, next];
          return this.store(db, stored.document, next);
        });
      },
      signal,
    );
    if (saved) this.changes?.approvalsWritten(...saved, by);
    return result;
  }

  /** The document, with a socket path and a token written into it if it had none. */
  async ensure(signal?: AbortSignal): Promise<StoredApprovals> {
    const stored = await this.read(signal);
    if (this.withSocket(stored.document) === stored.document) return stored;
    return this.update(({ document }, save) => save(this.withSocket(document)), signal);
  }

  async socket(signal?: AbortSignal): Promise<ExecSocket> {
    const { path = this.defaultSocketPath, token = "" } = (await this.ensure(signal)).document.socket;
    return { path: expandHome(path, this.profile.openclawHome), token };
  }

  withSocket(document: ApprovalsDocument): ApprovalsDocument {
    // A path that cannot be bound is not stored, or moving to a shorter directory would not cure it.
    const path = document.socket.path ?? [this.defaultSocketPath].find(fitsSocket);
    const { token } = document.socket;
    if (token && path === document.socket.path) return document;
    const newToken = crypto.getRandomValues(Buffer.alloc(24)).toString("base64url");
    return { ...document, socket: { ...document.socket, path, token: token ?? newToken } };
  }

  close(): void {
    this.database.close();
  }

  /** The file is read under the lock, so that two processes do not both import it. */
  private async importLegacy(signal?: AbortSignal): Promise<void> {
    const imported = await this.database.transact(
      "write",
      (db) => {
        const legacy = this.legacy.read();
        if (!legacy) return undefined;
        const [stored, merged] = this.withLegacy(db, legacy);
        if (merged !== stored) this.store(db, stored ?? EMPTY_DOCUMENT, merged);
        return { legacy, merged };
      },
      signal,
    );
    if (!imported) return;
    this.changes?.approvalsRead(imported.merged);
    this.legacy.retire(imported.legacy);
    if (this.legacy.exists()) await this.importLegacy(signal);
  }

  /** As upstream, a malformed row gives way to the file. */
  private withLegacy(db: Database, legacy: Legacy): [stored: ApprovalsDocument | undefined, merged: ApprovalsDocument] {
    if (this.database.isOlder(db)) this.legacy.checkNoOlderGatewayNeeds(legacy);
    const parsed = parseDocument(rowOf(db) ?? "");
    const stored = parsed.ok ? parsed.value : undefined;
    return [stored, this.legacy.merge(legacy, stored)];
  }

  private load(db: Database): StoredApprovals {
    const json = rowOf(db);
    if (json === undefined) {
      this.changes?.approvalsRead(EMPTY_DOCUMENT);
      this.lastParsed = { document: EMPTY_DOCUMENT };
      return this.lastParsed;
    }
    if (json === this.lastParsed.json) return this.lastParsed;
    const parsed = parseDocument(json);
    if (!parsed.ok) {
      throw new Failure(
        "malformed_policy",
        `The approvals document in ${this.location} is malformed (${parsed.problem}), so everything is denied. Replace it with "openclaw approvals set --file".`,
      );
    }
    this.changes?.approvalsRead(parsed.value);
    this.lastParsed = { document: parsed.value, json };
    return this.lastParsed;
  }

  private store(db: Database, old: ApprovalsDocument, document: ApprovalsDocument): StoredApprovals {
    this.database.checkMayWrite(db, () =>
      Object.keys({ ...old.agents, ...document.agents }).filter(
        (id) => !Bun.deepEquals(old.agents[id], document.agents[id]),
      ),
    );
    const json = `${JSON.stringify(document, null, 2)}\n`;
    const row = { config_key: "current", raw_json: json, ...derivedColumns(document), updated_at_ms: Date.now() };
    const columns = Object.keys(row);
    db.query(
      `INSERT OR REPLACE INTO exec_approvals_config (${columns}) VALUES (${columns.map((name) => `$${name}`)})`,
    ).run(row);
    this.lastParsed = { document, json };
    return this.lastParsed;
  }
}
