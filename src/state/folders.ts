import { lstatSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import * as z from "zod/mini";
import { codeOf, Failure, messageOf } from "../base/failure.ts";
import { isWithin } from "../base/paths.ts";
import { replaceFile } from "../base/replace-file.ts";
import { check } from "../base/schema.ts";
import { foldedName, realPath } from "../ffi/real-path.ts";
import type { PolicyChanges } from "./audit/changes.ts";
import type { AuditEvent, Source } from "./audit/record.ts";
import { cachedFromFiles } from "./files/cache.ts";
import { withDirectoryLock } from "./files/directory-lock.ts";
import { parseJson5Object } from "./files/json5.ts";
import { awaitAccess, awaitAccessBeneath } from "./files/protected-places.ts";
import { linkTarget, readText } from "./files/text.ts";
import { expandHome, type Profile } from "./profile.ts";

export const REFUSAL_MS = 24 * 60 * 60 * 1000;

const folder = z.string().check(z.regex(/^(~$|~?\/)/, 'must start with "/" or "~/"'));
const fileSchema = z.strictObject({
  allowed: z._default(z.array(folder), []),
  refused: z._default(z.array(z.strictObject({ path: folder, untilMs: z.number() })), []),
});

export type StoredFolders = z.infer<typeof fileSchema>;

/** The real path of a folder that exists. */
export function realFolder(path: string): string | undefined {
  awaitAccess(path);
  try {
    const real = realPath(path);
    return statSync(real).isDirectory() ? real : undefined;
  } catch {
    return undefined;
  }
}

/** Through a link of the system, as /tmp is on a Mac, and there in the letter case on the disk. No other link is followed. */
function asOnDisk(written: string): string {
  const path = resolve(written.replace(/^\/[^/]+/, (top) => (isSystemLink(top) && realFolder(top)) || top));
  const real = process.platform === "darwin" ? realFolder(path) : undefined;
  return real && foldedName(real) === foldedName(path) ? real : path;
}

function isSystemLink(path: string): boolean {
  const entry = lstatSync(path, { throwIfNoEntry: false });
  return !!entry?.isSymbolicLink() && entry.uid === 0;
}

/** The folders that a confined command may change, and those that the owner has lately refused. */
export class Folders {
  readonly path: string;
  /** What the file says, with folders that are gone. Throws while it is broken. */
  readonly stored: () => StoredFolders;
  private inForce: readonly string[] = [];

  constructor(
    private readonly profile: Profile,
    private readonly changes: PolicyChanges,
  ) {
    this.path = join(profile.hostDir, "folders.json5");
    this.stored = cachedFromFiles((read) => this.parse(read(this.path)));
  }

  /** Real paths, and the same array while nothing changes. One that is gone, or now leads through a link, is left out. */
  allowed(): readonly string[] {
    const now = this.stored().allowed.filter((path) => realFolder(path) === path);
    for (const folder of now) awaitAccessBeneath(folder, this.profile.home);
    if (!Bun.deepEquals(now, this.inForce)) this.inForce = now;
    return this.inForce;
  }

  /** A refusal covers the folders beneath it too. */
  isRefused(path: string): boolean {
    return this.refusals().some((refusal) => isWithin(path, refusal.path));
  }

  refusals(): StoredFolders["refused"] {
    return this.stored().refused.filter(isLive);
  }

  /** Resolves with the real path, which is what is stored. */
  async allow(path: string, source: Source): Promise<string> {
    const real = realFolder(path);
    if (!real) throw new Failure("invalid_folder", `${path} is not a folder that exists. Create it first.`);
    if (real === "/") throw new Failure("invalid_folder", "The whole disk cannot be allowed. Name a folder in it.");
    await this.edit({ ...source, verdict: "allow", after: `allowed: ${real}` }, ({ allowed, refused }) => ({
      allowed: [...new Set(allowed).add(real)],
      refused: refused.filter((refusal) => !isWithin(refusal.path, real)),
    }));
    return real;
  }

  /** Resolves with the path as it was stored. The folder need not exist any more. */
  async revoke(path: string, source: Source): Promise<string> {
    const { allowed } = this.stored();
    const spellings = [resolve(path), realFolder(path) ?? resolve(path)];
    const found = spellings.find((each) => allowed.includes(each));
    if (!found) {
      const above = allowed.find((each) => spellings.some((spelling) => isWithin(spelling, each)));
      const advice = above ? `It lies in ${above}, which is: revoke that.` : 'See "openclaw-mac folders list".';
      throw new Failure("invalid_folder", `${path} is not an allowed folder. ${advice}`);
    }
    await this.edit({ ...source, verdict: "allow", before: `allowed: ${found}` }, (stored) => ({
      ...stored,
      allowed: stored.allowed.filter((each) => each !== found),
    }));
    return found;
  }

  async refuse(path: string, source: Source): Promise<void> {
    const refusal = { path: realFolder(path) ?? resolve(path), untilMs: Date.now() + REFUSAL_MS };
    const after = `refused until ${new Date(refusal.untilMs).toISOString()}: ${refusal.path}`;
    await this.edit({ ...source, verdict: "deny", after }, ({ allowed, refused }) => ({
      allowed,
      refused: [...refused.filter((each) => each.path !== refusal.path), refusal],
    }));
  }

  private async edit(event: Omit<AuditEvent, "kind">, change: (stored: StoredFolders) => StoredFolders): Promise<void> {
    await this.changes.editFolders(event, () => this.rewrite(change));
  }

  /** False if there was nothing to change. */
  private async rewrite(change: (stored: StoredFolders) => StoredFolders): Promise<boolean> {
    let changed = false;
    const write = (): void => {
      const before = this.parse(readText(this.path));
      const { allowed, refused } = change(before);
      changed = !Bun.deepEquals(before, { allowed, refused });
      const text = JSON.stringify({ allowed, refused: refused.filter(isLive) }, null, 2);
      if (changed) replaceFile(linkTarget(this.path), `${text}\n`);
    };
    const written = await withDirectoryLock(this.profile.hostDir, write).catch((error: unknown) => {
      if (error instanceof Failure || !codeOf(error)) throw error;
      throw new Failure("unwritable_file", `Cannot write ${this.path}: ${messageOf(error)}. It was left as it is.`);
    });
    if (!written) throw new Failure("config_busy", `Another program is editing ${this.path}. Try again.`);
    return changed;
  }

  private parse(text = "{}"): StoredFolders {
    const checked = check(fileSchema, parseJson5Object(text, this.path));
    if (!checked.ok) throw new Failure("invalid_file", `${this.path}: ${checked.problem}. Correct it, or delete it.`);
    const whole = (path: string): string =>
      asOnDisk(
        resolve(path.startsWith("~") ? expandHome(path, realFolder(this.profile.home) ?? this.profile.home) : path),
      );
    return {
      allowed: [...new Set(checked.value.allowed.map(whole))],
      refused: checked.value.refused.map(({ path, untilMs }) => ({ path: whole(path), untilMs })),
    };
  }
}

function isLive({ untilMs }: { untilMs: number }): boolean {
  return untilMs > Date.now();
}
