import type { Database } from "bun:sqlite";
import { join } from "node:path";
import { messageOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import type { AllowlistEntry, ApprovalsDocument } from "../../policy/document.ts";
import { maskBluntly, maskProse } from "../../shell/mask.ts";
import { parseJson5Object } from "../files/json5.ts";
import { readText } from "../files/text.ts";
import { FileWatcher } from "../files/watcher.ts";
import type { HostDatabase } from "../host-database.ts";
import type { Profile } from "../profile.ts";
import type { AuditEvent, Source } from "./record.ts";
import { insertRecord } from "./table.ts";

const OUTSIDE: Source = { origin: "outside" };
const FILES = ["settings", "rules", "folders"] as const;
const POLICY_KEYS = ["security", "ask", "askFallback", "autoAllowSkills"] as const;

type Difference = Pick<AuditEvent, "before" | "after">;

/** What was last seen is stored too. The digest shows a change of the secret alone. */
function withoutSecrets(text: string): string {
  const masked = maskProse(text);
  return masked === text ? text : `${masked} ${digestOf(text)}`;
}

function digestOf(text: string): string {
  return `(digest ${Bun.SHA256.hash(text, "hex").slice(0, 8)})`;
}

function describeEntry({ pattern, argPattern }: AllowlistEntry): string {
  return argPattern === undefined ? pattern : `${pattern} ${withoutSecrets(argPattern)}`;
}

/** What bears on a verdict, one statement each. The token and the notes of last use are not among them. */
function approvalFacts({ defaults, agents }: ApprovalsDocument): string[] {
  const policy = (owner: string, section: ApprovalsDocument["defaults"]): string[] =>
    POLICY_KEYS.filter((key) => section[key] !== undefined).map((key) => `${owner}.${key}: ${section[key]}`);
  return policy("defaults", defaults).concat(
    Object.entries(agents).flatMap(([id, agent]) => [
      ...policy(`agents.${id}`, agent),
      ...(agent.allowlist ?? []).map((entry) => `agents.${id}.allowlist: ${describeEntry(entry)}`),
      ...(agent.mcpTools ?? []).map(({ server, tool }) => `agents.${id}.mcpTools: ${server} ${tool}`),
    ]),
  );
}

/** A camera's URL may hold a secret anywhere but in its host, and a command after a flag. */
function shown(key: string, value: unknown): string {
  if (/^gateway\.command$/i.test(key)) return digestOf(JSON.stringify(value));
  return maskBluntly(JSON.stringify(value).replace(/:\/\/(?:[^"]*@)?([^/?"]*)[^"]*/g, "://$1/***"));
}

function fileFacts(path: string): string[] {
  const facts = (key: string, value: unknown): string[] => {
    if (Array.isArray(value) && /^rules$/i.test(key)) return value.map((rule) => shown(key, rule));
    if (Array.isArray(value) && /^(allowed|refused)$/.test(key))
      return value.map((each) => `${key}: ${typeof each === "string" ? each : shown(key, each)}`);
    if (typeof value !== "object" || value === null || Array.isArray(value)) return [`${key}: ${shown(key, value)}`];
    return Object.entries(value).flatMap(([name, inner]) => facts(key ? `${key}.${name}` : name, inner));
  };
  try {
    return facts("", parseJson5Object(readText(path) ?? "", path));
  } catch {
    return ["(the file cannot be read)"];
  }
}

function difference(before: readonly string[], after: readonly string[]): Difference {
  const only = (these: readonly string[], others: readonly string[]): string | undefined =>
    [...new Set(these).difference(new Set(others))].join("; ") || undefined;
  return { before: only(before, after), after: only(after, before) };
}

export function approvalsDifference(before: ApprovalsDocument, after: ApprovalsDocument): Difference {
  const { path = before.socket.path, token = before.socket.token } = after.socket;
  const newToken = token === before.socket.token ? [] : ["socket.token: (replaced)"];
  return difference(
    [...approvalFacts(before), `socket.path: ${before.socket.path}`],
    [...approvalFacts(after), `socket.path: ${path}`, ...newToken],
  );
}

/** Records changes of policy. What was last seen is in the database, so only one process records each. */
export class PolicyChanges {
  private readonly lastSeen = new Map<string, string>();
  /** Unset in a process that only reads. */
  private self: Source | undefined;

  constructor(
    private readonly profile: Profile,
    private readonly database: HostDatabase,
  ) {}

  /** For a process that serves requests: from now on it records what it changes, and what it sees changed. */
  follow(origin: Source["origin"]): Disposable {
    this.self = { origin };
    const watcher = new FileWatcher(() => this.noticeFiles(OUTSIDE));
    for (const name of FILES) watcher.add(this.pathOf(name));
    this.noticeFiles(OUTSIDE);
    return { [Symbol.dispose]: () => watcher.close() };
  }

  /** Records an edit of the settings or the rules as by `origin`, and any earlier change as from outside. */
  async edit(origin: Source["origin"], change: () => Promise<void>): Promise<void> {
    this.noticeFiles(OUTSIDE);
    await change();
    this.noticeFiles({ origin });
  }

  /** As `edit`, with the caller's own account of it. `change` says whether it wrote anything. */
  async editFolders(event: Source & Difference, change: () => Promise<boolean>): Promise<void> {
    this.noticeFiles(OUTSIDE);
    if (await change()) await this.notice("folders", fileFacts(this.pathOf("folders")), event, event);
  }

  approvalsRead(document: ApprovalsDocument): void {
    if (this.self) void this.notice("approvals", approvalFacts(document), OUTSIDE);
  }

  /** A write that someone asked for is recorded even if it changes nothing. */
  approvalsWritten(before: ApprovalsDocument, after: ApprovalsDocument, by: Source | undefined): void {
    if (by) {
      void this.notice("approvals", approvalFacts(before), OUTSIDE);
      void this.notice("approvals", approvalFacts(after), by, approvalsDifference(before, after));
    } else if (this.self) void this.notice("approvals", approvalFacts(after), this.self);
  }

  private pathOf(name: string): string {
    return join(this.profile.hostDir, `${name}.json5`);
  }

  private noticeFiles(source: Source): void {
    for (const name of FILES) {
      // Another process may have recorded a version that this one never saw.
      this.lastSeen.delete(name);
      void this.notice(name, fileFacts(this.pathOf(name)), source);
    }
  }

  private async notice(subject: string, facts: string[], source: Source, known?: Difference): Promise<void> {
    const json = JSON.stringify(facts);
    if (!known && this.lastSeen.get(subject) === json) return;
    const stored = (db: Database): string | undefined =>
      db.query<{ facts: string }, [string]>("SELECT facts FROM audit_seen WHERE subject = ?").get(subject)?.facts;
    try {
      this.lastSeen.set(subject, json);
      if (known || !this.database.isCurrent() || (this.database.read(stored) ?? "[]") !== json) {
        await this.database.write((db) => {
          const change = known ?? difference(JSON.parse(stored(db) ?? "[]"), facts);
          db.query("INSERT OR REPLACE INTO audit_seen VALUES (?, ?)").run(subject, json);
          if (!known && !change.before && !change.after) return;
          insertRecord(
            db,
            { kind: "policy", ...source, command: subject, verdict: known && "allow", ...change },
            Date.now(),
          );
        }, "NORMAL");
      }
    } catch (error) {
      this.lastSeen.delete(subject);
      log.error(`A change of the ${subject} may go unrecorded: ${messageOf(error)}`);
    }
  }
}
