// From a path that a caller names to what lies there. It is judged by its real path, and then opened by that path with no
// link followed, so a link that is swapped in meanwhile makes the call fail.
import { closeSync, fstatSync, lstatSync } from "node:fs";
import { basename, dirname, isAbsolute, resolve } from "node:path";
import * as z from "zod/mini";
import { codeOf } from "../../base/failure.ts";
import { type Found, Survey } from "../../confine/places/survey.ts";
import { Directory, type Status, statusOf } from "../../ffi/directory.ts";
import { toBytePath } from "../../undo/paths.ts";
import { failed, identityChanged } from "./replies.ts";
import { fileIdOf, type View } from "./view.ts";

const MAX_PATH_LENGTH = 4096;

// Upstream takes a param of the wrong type as absent.
export const flag = z.catch(z.boolean(), false);
export const text = z.catch(z.optional(z.string()), undefined);
export const anything = z.optional(z.unknown());
export const limit = (asked: unknown, usual: number, most: number): number =>
  typeof asked === "number" && asked > 0 ? Math.min(Math.floor(asked), most) : usual;

/** The Gateway sends each call twice: as a preflight, and then with the path and the binding that it gave. */
export const targetSchema = z.object({
  path: text,
  followSymlinks: flag,
  preflightOnly: flag,
  expectedCanonicalPath: text,
  expectedBinding: anything,
});
export type Target = Partial<z.infer<typeof targetSchema>>;

export interface Identity {
  device: string;
  inode: string;
}

/** Of a descriptor or a path. */
export function identityOf(file: number | string): Identity {
  const { dev, ino } = typeof file === "number" ? fstatSync(file, { bigint: true }) : lstatSync(file, { bigint: true });
  return { device: String(dev), inode: String(ino) };
}

export function absolute(path: unknown): string {
  if (typeof path !== "string" || path === "") throw failed("INVALID_PATH", "path required");
  if (path.includes("\0")) throw failed("INVALID_PATH", "path contains NUL byte");
  if (!isAbsolute(path)) throw failed("INVALID_PATH", "path must be absolute");
  if (path.length > MAX_PATH_LENGTH || !path.isWellFormed()) throw failed("INVALID_PATH", "no file has such a path");
  return resolve(path);
}

export function hidden(path: string): Error {
  return failed(
    "PERMISSION_DENIED",
    `${path} is hidden from agents on this machine. Allowing a folder does not open it.`,
  );
}

/** Where a path leads, or undefined if that or the way there is hidden. */
export function follow(view: View, path: string): Found | undefined {
  const found = new Survey().find(path);
  return [found.real, ...found.links].some((each) => view.access(each) === "hidden") ? undefined : found;
}

/** A hidden path gets one answer, whether or not anything is there. */
export function locate(view: View, path: string): Found {
  const found = follow(view, path);
  if (!found) throw hidden(path);
  return found;
}

export function checkRoute(target: Target, path: string, real: string, list: "Read" | "Write"): void {
  if (real !== path && !target.followSymlinks) {
    const remedy = `set plugins.entries.file-transfer.config.nodes.<node>.followSymlinks=true to allow, or update allow${list}Paths to the canonical path`;
    throw failed(
      "SYMLINK_REDIRECT",
      `path traverses a symlink; refusing because followSymlinks=false (${remedy})`,
      real,
    );
  }
  if ((target.expectedCanonicalPath ?? real) !== real)
    throw failed("CANONICAL_PATH_CHANGED", "canonical path differs from the authorized target", real);
}

/** Something that exists and may be read. Hold it with `using`. */
export class Opened implements Disposable {
  private readonly held = new DisposableStack();
  private readonly parent: Directory;
  private readonly name: string;
  readonly path: string;
  readonly status: Status;

  constructor(
    view: View,
    path: string,
    private readonly target: Target,
    notFound: string,
  ) {
    const { real } = locate(view, path);
    using held = new DisposableStack();
    try {
      this.name = toBytePath(basename(real)) || ".";
      this.parent = held.use(Directory.open(toBytePath(dirname(real))));
      const status = this.parent.status(this.name);
      if (!status) throw failed("NOT_FOUND", notFound);
      this.status = status;
    } catch (error) {
      throw codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR" ? failed("NOT_FOUND", notFound) : error;
    }
    checkRoute(target, path, real, "Read");
    this.path = real;
    this.held.use(held.move());
  }

  /** The descriptor of a file or a folder. Opening a device could set it going, so nothing else is opened. */
  open(): number {
    if (this.status.kind !== "file" && this.status.kind !== "folder")
      throw failed("UNSUPPORTED_FILE_TYPE", "only regular files and directories are supported", this.path);
    const fd = this.held.adopt(this.parent.read(this.name), closeSync);
    if (fileIdOf(statusOf(fd)) !== fileIdOf(this.status)) throw identityChanged(this.path);
    return fd;
  }

  enter(): Directory {
    if (this.status.kind !== "folder") throw failed("IS_FILE", "path is not a directory", this.path);
    return this.held.use(this.parent.enter(this.name));
  }

  /** What the Gateway may hold us to. Throws if it does already, and this is another file. */
  binding(fd: number): Identity & { kind: "existing" } {
    const binding = { kind: "existing", ...identityOf(fd) } as const;
    const { expectedBinding = binding } = this.target;
    if (!Bun.deepEquals(expectedBinding, binding)) throw identityChanged(this.path);
    return binding;
  }

  [Symbol.dispose](): void {
    this.held.dispose();
  }
}
