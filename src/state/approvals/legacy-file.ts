import { lstatSync, renameSync, type Stats } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { codeOf, Failure, messageOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import { isRecord } from "../../base/schema.ts";
import { type ApprovalsDocument, parseDocument } from "../../policy/document.ts";
import { gatewayConfigSchema } from "../config/gateway.ts";
import { configReader } from "../config/reader.ts";
import { changedWithin } from "../files/absence.ts";
import { parseJson5Object } from "../files/json5.ts";
import { readText } from "../files/text.ts";
import { NotYet, RETURN_MS } from "../files/waiting.ts";
import type { Environment, Profile } from "../profile.ts";

/** A file with no policy in it may lack its version. */
const stubSchema = z.strictObject({
  defaults: z.strictObject({}),
  agents: z.strictObject({}),
  socket: z.optional(z.unknown()),
});

export interface Legacy {
  path: string;
  text: string;
  document: ApprovalsDocument;
}

function entryAt(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch (error) {
    throw new Failure("store_unavailable", `Cannot use ${path}: ${messageOf(error)}.`);
  }
}

function hasPolicy({ defaults, agents, socket: _, version: __, ...unknown }: ApprovalsDocument): boolean {
  return Object.keys({ ...defaults, ...agents, ...unknown }).length > 0;
}

/** An entry without an id gets a new one at each reading. */
function policyOf({ defaults, agents }: ApprovalsDocument): unknown {
  const sections = Object.entries(agents).map(([name, agent]) => [
    name,
    { ...agent, allowlist: agent.allowlist?.map(({ id: _, ...entry }) => entry) },
  ]);
  return { defaults, agents: Object.fromEntries(sections) };
}

function documentIn(text: string, path: string): ApprovalsDocument {
  const file = parseJson5Object(text, path);
  const json = JSON.stringify(stubSchema.safeParse(file).success ? { version: 1, ...file } : file, (_key, value) =>
    // Older releases wrote null for an entry that was never used.
    isRecord(value) && "pattern" in value
      ? { ...value, lastUsedAt: value.lastUsedAt ?? undefined, lastUsedCommand: value.lastUsedCommand ?? undefined }
      : value,
  );
  const parsed = parseDocument(json);
  if (parsed.ok) return parsed.value;
  throw new Failure(
    "malformed_policy",
    `${path} cannot be imported (${parsed.problem}), so everything is denied. Correct it, or move it away.`,
  );
}

/** `exec-approvals.json`, where older releases of OpenClaw kept the approvals document. */
export class LegacyFile {
  private readonly path: string;
  /** Upstream gives the file this name while it imports it. */
  private readonly claimPath: string;
  private mayBeClaimed = true;

  constructor(
    private readonly profile: Profile,
    private readonly env: Environment,
  ) {
    this.path = join(profile.stateDir, "exec-approvals.json");
    this.claimPath = `${this.path}.doctor-importing`;
  }

  exists(): boolean {
    // The first name is tried twice, since an import that fails gives it back.
    this.mayBeClaimed = !!(
      entryAt(this.path) ||
      (this.mayBeClaimed && (entryAt(this.claimPath) || entryAt(this.path)))
    );
    return this.mayBeClaimed;
  }

  read(): Legacy | undefined {
    const claim = entryAt(this.claimPath);
    if (claim && changedWithin(claim, RETURN_MS))
      throw new NotYet("store_unavailable", `OpenClaw is importing ${this.path}. Try again.`);
    const path = claim ? this.claimPath : this.path;
    const text = readText(path);
    if (text !== undefined) return { path, text, document: documentIn(text, path) };
    if (entryAt(path)?.isSymbolicLink())
      throw new Failure("invalid_file", `${path} is a link to nothing. Restore its target, or delete it.`);
    if (this.exists()) throw new NotYet("store_unavailable", `${this.path} is being replaced. Try again.`);
    return undefined;
  }

  /** What the store should hold, given what it has now. Throws rather than drop either of two policies. */
  merge({ path, document }: Legacy, stored: ApprovalsDocument | undefined): ApprovalsDocument {
    if (!stored) return document;
    if (!hasPolicy(document) || Bun.deepEquals(policyOf(document), policyOf(stored))) return stored;
    if (!hasPolicy(stored)) return { ...document, socket: stored.socket };
    throw new Failure(
      "store_unavailable",
      `${path} holds another policy than the one that is stored, so everything is denied. Move it away to keep the stored one. To use its policy, then run "openclaw approvals set --file" on it.`,
    );
  }

  /** A Gateway of an older release would take the missing file for leave to run everything. */
  checkNoOlderGatewayNeeds({ path, document }: Legacy): void {
    if (!hasPolicy(document) || configReader(this.profile, this.env, gatewayConfigSchema)().gateway.mode !== "local")
      return;
    throw new Failure(
      "store_unavailable",
      `${path} is the policy of the older Gateway on this machine, so it is not imported, and everything is denied. Update OpenClaw, and run "openclaw doctor --fix".`,
    );
  }

  /** Keeps it under the name that upstream gives its own archives. */
  retire({ path, text }: Legacy): void {
    const archive = `${this.path}.migrated.${Bun.SHA256.hash(text, "hex")}.${crypto.randomUUID()}`;
    try {
      renameSync(path, archive);
      log.warn(
        `Imported ${this.path}, and kept it as ${archive}. An older OpenClaw that still runs here no longer sees it.`,
      );
    } catch (error) {
      // Another of our processes was first.
      if (codeOf(error) === "ENOENT") return;
      throw new Failure(
        "store_unavailable",
        `${path} was imported, but cannot be renamed: ${messageOf(error)}. Move it away.`,
      );
    }
  }
}
