import { fchmodSync, fchownSync } from "node:fs";
import { codeOf, Failure, messageOf } from "../base/failure.ts";
import { isWithin } from "../base/paths.ts";
import { Directory, statusOf } from "../ffi/directory.ts";
import { nameOf, parentOf } from "./paths.ts";
import { type Action, CHANGED, type Left } from "./plan.ts";
import type { Session } from "./store/store.ts";
import { type Access, describe, gapOf, isFolder } from "./version.ts";

/** Files written at once, so that they share their waits for the disk. */
const BATCH = 32;
const OWNER_ALL = 0o700;
const SET_ID = 0o6000;

/** Carries out a plan. Each file is written beside its place and moved there whole, and no symlink is followed. */
export class Restorer {
  private readonly left = new Map<string, Left>();
  /** The modes that folders get at the end. Until then they are open to us. */
  private readonly modes = new Map<string, number>();
  private drafts = 0;

  constructor(
    private readonly session: Session,
    private readonly folders: readonly string[],
    private readonly draftPrefix: string,
  ) {}

  /** Gives what could not be done. */
  async apply(actions: readonly Action[]): Promise<Left[]> {
    const isInTheWay = ({ from, to }: Action): boolean =>
      from !== null && (to === null || isFolder(from) !== isFolder(to));
    const remaining = (action: Action): Action => (isInTheWay(action) ? { ...action, from: null } : action);
    try {
      for (const action of actions.filter(isInTheWay).reverse()) await this.attempt(action, this.remove);
      for (const action of actions.filter(({ to }) => isFolder(to)))
        await this.attempt(remaining(action), this.makeFolder);
      const files = actions.filter(({ to }) => to !== null && !isFolder(to)).values();
      const writer = async (): Promise<void> => {
        for (const action of files) await this.attempt(remaining(action), this.write);
      };
      const ended = await Promise.allSettled(Array.from({ length: BATCH }, writer));
      for (const result of ended) if (result.status === "rejected") throw result.reason;
    } finally {
      await this.setModes();
    }
    return [...this.left.values()];
  }

  private async attempt(
    action: Action,
    work: (directory: Directory, name: string, action: Action) => unknown,
  ): Promise<void> {
    const { path } = action;
    if (this.left.has(path)) return;
    try {
      using directory = Directory.open(parentOf(path));
      this.makeWritable(directory, parentOf(path));
      await work.call(this, directory, nameOf(path), action);
    } catch (error) {
      const isChanged = ["superseded", "ENOTEMPTY", "EEXIST"].includes(codeOf(error) ?? "");
      this.left.set(path, isChanged ? { path, ...CHANGED } : { path, why: "failed", reason: messageOf(error) });
    }
    await this.session.pace.step();
  }

  private makeWritable(directory: Directory, path: string): void {
    const { mode } = statusOf(directory.fd);
    if ((mode & OWNER_ALL) === OWNER_ALL || !this.folders.some((folder) => isWithin(path, folder))) return;
    using parent = Directory.open(parentOf(path));
    parent.setFolderMode(nameOf(path), mode | OWNER_ALL);
    if (!this.modes.has(path)) this.modes.set(path, mode);
  }

  private remove(directory: Directory, name: string, action: Action): void {
    checkUnchanged(directory, name, action);
    if (isFolder(action.from)) directory.removeFolder(name);
    else directory.remove(name);
    this.modes.delete(action.path);
  }

  private makeFolder(directory: Directory, name: string, { path, from, to }: Action): void {
    const folder = describe(to ?? "");
    if (folder.kind !== "folder") return;
    if (from === null) directory.makeFolder(name);
    directory.setFolderMode(name, folder.mode | OWNER_ALL);
    using made = directory.enter(name);
    made.trySetOwner(".", folder.uid, folder.gid);
    if ((folder.mode & OWNER_ALL) !== OWNER_ALL) this.modes.set(path, folder.mode);
    else this.modes.delete(path);
  }

  private async write(directory: Directory, name: string, action: Action): Promise<void> {
    const wanted = describe(action.to ?? "");
    const draft = this.draftPrefix + this.drafts++;
    try {
      if (wanted.kind === "link") directory.makeLink(draft, wanted.target);
      if (wanted.kind === "file")
        await this.session.blobs.copyOut(wanted, directory, draft, (fd) => setAccess(fd, wanted));
      checkUnchanged(directory, name, action);
      directory.rename(draft, name);
    } catch (error) {
      if (directory.status(draft)) directory.remove(draft);
      throw error;
    }
  }

  private async setModes(): Promise<void> {
    for (const [path, mode] of [...this.modes].sort(([a], [b]) => b.length - a.length)) {
      try {
        using parent = Directory.open(parentOf(path));
        parent.setFolderMode(nameOf(path), mode);
      } catch (error) {
        this.left.set(path, { path, why: "failed", reason: messageOf(error) });
      }
      // Also when the undo is being cancelled, every folder gets its mode.
      await this.session.pace.step()?.catch(() => {});
    }
  }
}

function setAccess(fd: number, { mode, uid, gid }: Access): void {
  let allowed = mode;
  try {
    fchownSync(fd, uid, gid);
  } catch {
    // It was another user's, and must not run as us.
    allowed &= ~SET_ID;
  }
  fchmodSync(fd, allowed);
}

/** Somebody may have been at it since the plan was made. */
function checkUnchanged(directory: Directory, name: string, { from, stamp }: Action): void {
  const status = directory.status(name);
  const isSame = (): boolean => {
    if (from === null || !status) return from === null && !status;
    const known = describe(from);
    if (known.kind === "link") return status.kind === "link" && directory.readLink(name) === known.target;
    if (isFolder(from)) return status.kind === "folder";
    return gapOf(from) === "special" ? status.kind === "special" : stamp.startsWith(`${status.written} `);
  };
  if (!isSame()) throw new Failure("superseded", CHANGED.reason);
}
