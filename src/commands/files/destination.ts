import { closeSync, existsSync, fchmodSync, fchownSync, fsync, writeFile } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { promisify } from "node:util";
import * as z from "zod/mini";
import { codeOf } from "../../base/failure.ts";
import { withParents } from "../../confine/access.ts";
import { Directory, type Status } from "../../ffi/directory.ts";
import { toBytePath } from "../../undo/paths.ts";
import { identityChanged } from "./replies.ts";
import { absolute, checkRoute, type Identity, identityOf, locate, type Target } from "./target.ts";
import { fileIdOf, type View } from "./view.ts";

const [writeAsync, fsyncAsync] = [promisify(writeFile), promisify(fsync)];

const bindingSchema = z.object({
  kind: z.literal("write"),
  anchorPath: z.string(),
  anchorDevice: z.string(),
  anchorInode: z.string(),
  targetDevice: z.optional(z.string()),
  targetInode: z.optional(z.string()),
});
type Binding = z.infer<typeof bindingSchema>;

/** Where a file is to be written: the nearest folder that exists, held open, and the names from there on. */
export class Destination implements Disposable {
  readonly path: string;
  readonly anchorPath: string;
  readonly missingFolders: readonly string[];
  /** The name that was asked for is a link itself. */
  readonly isLink: boolean;
  /** What is there now. */
  readonly existing: Status | undefined;
  private readonly anchor: Directory;
  private readonly name: string;

  constructor(view: View, target: Target) {
    const asked = absolute(target.path);
    const { real, links } = locate(view, asked);
    checkRoute(target, asked, real, "Write");
    this.isLink = links.length > 0 && links.includes(join(locate(view, dirname(asked)).real, basename(asked)));
    this.path = real;
    this.anchorPath = withParents(dirname(real)).find(existsSync) ?? "/";
    const names = toBytePath(relative(this.anchorPath, real)).split("/");
    this.name = names.pop() || ".";
    this.missingFolders = names;
    using held = new DisposableStack();
    this.anchor = held.use(Directory.open(toBytePath(this.anchorPath)));
    this.existing = names.length === 0 ? this.anchor.status(this.name) : undefined;
    held.move();
  }

  /** What the Gateway may hold us to. */
  binding(): Binding {
    const { device: anchorDevice, inode: anchorInode } = identityOf(this.anchor.fd);
    const { device: targetDevice, inode: targetInode } = this.existing ? identityOf(this.path) : {};
    return { kind: "write", anchorPath: this.anchorPath, anchorDevice, anchorInode, targetDevice, targetInode };
  }

  /** Throws if the folder or the file is not the one of the preflight. Gives whether that found a file. */
  checkBinding(given: unknown): boolean {
    const expected = bindingSchema.safeParse(given).data;
    // Another write may have made some of the folders since.
    if (!expected || !withParents(this.anchorPath).includes(expected.anchorPath)) throw identityChanged(this.path);
    const { device, inode } = identityOf(expected.anchorPath);
    const { targetDevice, targetInode } = expected.targetInode === undefined ? expected : this.binding();
    const now = { ...expected, anchorDevice: device, anchorInode: inode, targetDevice, targetInode };
    if (!Bun.deepEquals(expected, now)) throw identityChanged(this.path);
    return expected.targetInode !== undefined;
  }

  /**
   * Puts the content in place in one step, with the mode and owner of `replaced`, or else as a private file.
   * Gives nothing if a file that it may not replace is in the way.
   */
  async publish(
    content: Iterable<Uint8Array> | AsyncIterable<Uint8Array>,
    replaced: Status | undefined,
    beforeCommit: () => void,
  ): Promise<Identity | undefined> {
    const { anchor, name } = this;
    const draft = `.openclaw-${crypto.randomUUID()}.tmp`;
    using held = new DisposableStack();
    const fd = held.adopt(anchor.create(draft), closeSync);
    held.defer(() => anchor.status(draft) && anchor.remove(draft));
    for await (const chunk of content) await writeAsync(fd, chunk);
    if (replaced) {
      try {
        fchownSync(fd, replaced.uid, replaced.gid);
      } catch {
        // Only root may give a file away.
      }
      fchmodSync(fd, replaced.mode & 0o777);
    }
    await fsyncAsync(fd);
    beforeCommit();
    // The folder may have been moved meanwhile, to a place that was not judged.
    using again = Directory.open(toBytePath(this.anchorPath));
    if (!Bun.deepEquals(identityOf(again.fd), identityOf(anchor.fd))) throw identityChanged(this.path);
    if (replaced) {
      const now = anchor.status(name);
      if (!now || fileIdOf(now) !== fileIdOf(replaced)) throw identityChanged(this.path);
      anchor.rename(draft, name);
    } else {
      const folder = this.missingFolders.reduce((parent, inner) => held.use(madeIn(parent, inner)), anchor);
      if (!anchor.moveUnlessTaken(draft, folder, name)) return undefined;
    }
    return identityOf(fd);
  }

  [Symbol.dispose](): void {
    this.anchor[Symbol.dispose]();
  }
}

function madeIn(parent: Directory, name: string): Directory {
  try {
    parent.makeFolder(name);
    parent.setFolderMode(name, 0o777 & ~process.umask());
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
  return parent.enter(name);
}
