// File access relative to an open directory. No call here follows a symlink, and none is bound by the length of a path.
// A name is a string with one character for each of its bytes.
import { dlopen, type Pointer, read, toArrayBuffer } from "bun:ffi";
import { chmodSync, closeSync, constants } from "node:fs";
import { builtin } from "../base/builtin.ts";
import { LIBRARY } from "./libc.ts";

const { O_RDONLY, O_WRONLY, O_CREAT, O_EXCL, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_NOCTTY } = constants;
const DARWIN = process.platform === "darwin";
const O_CLOEXEC = DARWIN ? 0x1000000 : 0x80000;
/** Linux's O_PATH needs no permission on the directory itself. */
const O_HOLD = DARWIN ? O_RDONLY : 0x200000;
const AT_SYMLINK_NOFOLLOW = DARWIN ? 0x20 : 0x100;
const AT_REMOVEDIR = DARWIN ? 0x80 : 0x200;
const RENAME_NOREPLACE = DARWIN ? 4 : 1;
const LINUX_AT_EMPTY_PATH = 0x1000;
const LINUX_STATX_BASIC_STATS = 0x7ff;
const LINUX_FICLONE = 0x40049409;
const DIRENT_NAME_AT = DARWIN ? 21 : 19;
const MAX_LINK_BYTES = 4096;
/** Intel Macs keep the old structures under the plain names. */
const INODE64 = DARWIN && process.arch === "x64" ? "$INODE64" : "";

const libc = dlopen(LIBRARY, {
  closedir: { args: ["ptr"], returns: "i32" },
  fchmodat: { args: ["i32", "ptr", "u32", "i32"], returns: "i32" },
  fchownat: { args: ["i32", "ptr", "u32", "u32", "i32"], returns: "i32" },
  mkdirat: { args: ["i32", "ptr", "u32"], returns: "i32" },
  // The mode is variadic. It is passed fourth, and again ninth, which is on the stack, where Apple's arm64 reads it.
  openat: { args: ["i32", "ptr", "i32", "u64", "u64", "u64", "u64", "u64", "u64"], returns: "i32" },
  readlinkat: { args: ["i32", "ptr", "ptr", "u64"], returns: "i32" },
  renameat: { args: ["i32", "ptr", "i32", "ptr"], returns: "i32" },
  symlinkat: { args: ["ptr", "i32", "ptr"], returns: "i32" },
  unlinkat: { args: ["i32", "ptr", "i32"], returns: "i32" },
}).symbols;

type Native = (...args: (number | Uint8Array)[]) => number;

function bind(name: string, args: ("i32" | "u64" | "ptr")[], returns: "i32" | "ptr"): Native {
  return dlopen(LIBRARY, { [name]: { args, returns } }).symbols[name] as Native;
}

const fdopendir = bind(`fdopendir${INODE64}`, ["i32"], "ptr");
const readdir = bind(`readdir${INODE64}`, ["ptr"], "ptr");
const renameWithFlags = bind(DARWIN ? "renameatx_np" : "renameat2", ["i32", "ptr", "i32", "ptr", "i32"], "i32");
const errno = new Int32Array(
  toArrayBuffer(bind(DARWIN ? "__error" : "__errno_location", [], "ptr")() as Pointer, 0, 4),
);
const darwin = DARWIN && {
  fclonefileat: bind("fclonefileat", ["i32", "i32", "ptr", "i32"], "i32"),
  fstat: bind(`fstat${INODE64}`, ["i32", "ptr"], "i32"),
  fstatat: bind(`fstatat${INODE64}`, ["i32", "ptr", "ptr", "i32"], "i32"),
};
const linux = !DARWIN && {
  ioctl: bind("ioctl", ["i32", "u64", "i32"], "i32"),
  statx: bind("statx", ["i32", "ptr", "i32", "i32", "ptr"], "i32"),
};

function systemError(call: string): Error {
  const number = errno[0] as number;
  const [code, text] = builtin("node:util").getSystemErrorMap().get(-number) ?? [`E${number}`, "error"];
  return Object.assign(new Error(`${code}: ${text}, ${call}`), { code });
}

function checked(result: number, call: string): number {
  if (result < 0) throw systemError(call);
  return result;
}

const text = (name: string): Buffer => Buffer.from(`${name}\0`, "latin1");

/** Reused, since a scan passes every name through it. No name is as long. */
const nameBytes = Buffer.alloc(4096);

/** Valid until the next call. */
function briefText(name: string): Buffer {
  nameBytes[nameBytes.write(name, 0, nameBytes.length - 1, "latin1")] = 0;
  return nameBytes;
}

function nameAt(entry: Pointer): string {
  for (let length = 0; ; length++) {
    nameBytes[length] = read.u8(entry, DIRENT_NAME_AT + length);
    if (nameBytes[length] === 0) return nameBytes.toString("latin1", 0, length);
  }
}

export interface Status {
  kind: "file" | "folder" | "link" | "special";
  /** The permission bits. */
  mode: number;
  uid: number;
  gid: number;
  links: number;
  size: number;
  device: number;
  /** The inode, the size and the time of the last write. */
  written: string;
  /** When anything about it last changed, which no program can set. */
  changedSeconds: number;
  changedNanoseconds: number;
}

const KINDS: Record<number, Status["kind"]> = { 8: "file", 4: "folder", 10: "link" };
/** In 32-bit words of `struct stat` and of `struct statx`. */
const AT = DARWIN
  ? { uid: 4, gid: 5, inode: 2, size: 24, modified: 12, changed: 16 }
  : { uid: 5, gid: 6, inode: 8, size: 10, modified: 28, changed: 24 };
const statusBytes = new Uint8Array(256);
const words = new Uint32Array(statusBytes.buffer);
const word = (index: number): number => words[index] as number;
const long = (index: number): number => word(index) + word(index + 1) * 2 ** 32;

/** An empty name stands for the descriptor itself. */
function statusAt(fd: number, name: string): Status {
  if (linux) {
    const flags = AT_SYMLINK_NOFOLLOW | LINUX_AT_EMPTY_PATH;
    checked(linux.statx(fd, briefText(name), flags, LINUX_STATX_BASIC_STATS, statusBytes), "stat");
  } else if (darwin) {
    const result = name
      ? darwin.fstatat(fd, briefText(name), statusBytes, AT_SYMLINK_NOFOLLOW)
      : darwin.fstat(fd, statusBytes);
    checked(result, "stat");
  }
  const mode = word(DARWIN ? 1 : 7) & 0xffff;
  const size = long(AT.size);
  return {
    kind: KINDS[mode >> 12] ?? "special",
    mode: mode & 0o7777,
    uid: word(AT.uid),
    gid: word(AT.gid),
    links: DARWIN ? word(1) >>> 16 : word(4),
    size,
    device: DARWIN ? word(0) : word(34) * 2 ** 20 + word(35),
    written: `${word(AT.inode + 1)}.${word(AT.inode)} ${size} ${word(AT.modified)}.${word(AT.modified + 2)}`,
    changedSeconds: long(AT.changed),
    changedNanoseconds: word(AT.changed + 2),
  };
}

export function statusOf(fd: number): Status {
  return statusAt(fd, "");
}

function openAt(fd: number, name: string, flags: number, mode = 0): number {
  return checked(libc.openat(fd, text(name), flags | O_NOFOLLOW | O_CLOEXEC, mode, 0, 0, 0, 0, mode), "open");
}

/** Hold it with `using`. */
export class Directory {
  private constructor(readonly fd: number) {}

  /** Fails where any part of this absolute path is a symlink. */
  static open(path: string): Directory {
    let directory = new Directory(openAt(-1, "/", O_HOLD | O_DIRECTORY));
    for (const name of path.split("/").filter(Boolean)) {
      using parent = directory;
      directory = parent.enter(name);
    }
    return directory;
  }

  enter(name: string): Directory {
    return new Directory(openAt(this.fd, name, O_HOLD | O_DIRECTORY));
  }

  status(name: string): Status | undefined {
    try {
      return statusAt(this.fd, name);
    } catch (error) {
      if ((error as { code?: string }).code === "ENOENT") return undefined;
      throw error;
    }
  }

  /** Throws unless it can be both listed and searched. */
  checkReadable(): void {
    closeSync(openAt(this.fd, ".", O_RDONLY | O_DIRECTORY));
  }

  *names(): Generator<string> {
    const fd = openAt(this.fd, ".", O_RDONLY | O_DIRECTORY);
    const stream = fdopendir(fd) as Pointer;
    if (!stream) {
      const error = systemError("opendir");
      closeSync(fd);
      throw error;
    }
    try {
      for (;;) {
        errno[0] = 0;
        const entry = readdir(stream) as Pointer;
        if (!entry && errno[0] !== 0) throw systemError("readdir");
        if (!entry) return;
        const name = nameAt(entry);
        if (name !== "." && name !== "..") yield name;
      }
    } finally {
      libc.closedir(stream);
    }
  }

  /** A descriptor to close. A named pipe in the file's place does not make it wait. */
  read(name: string): number {
    return openAt(this.fd, name, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  }

  /** A descriptor to close, of a new private file. */
  create(name: string): number {
    return openAt(this.fd, name, O_WRONLY | O_CREAT | O_EXCL, 0o600);
  }

  /** Makes a new file that shares the blocks of `source`. False, with no file made, where the file system cannot. */
  clone(source: number, name: string): boolean {
    if (darwin) return darwin.fclonefileat(source, this.fd, text(name), 0) === 0;
    const fd = this.create(name);
    const cloned = linux && linux.ioctl(fd, LINUX_FICLONE, source) === 0;
    closeSync(fd);
    if (!cloned) this.remove(name);
    return cloned;
  }

  readLink(name: string): string {
    const target = Buffer.allocUnsafe(MAX_LINK_BYTES);
    return target.toString(
      "latin1",
      0,
      checked(libc.readlinkat(this.fd, text(name), target, target.length), "readlink"),
    );
  }

  makeLink(name: string, target: string): void {
    checked(libc.symlinkat(text(target), this.fd, text(name)), "symlink");
  }

  makeFolder(name: string): void {
    checked(libc.mkdirat(this.fd, text(name), 0o700), "mkdir");
  }

  setFolderMode(name: string, mode: number): void {
    if (darwin) return void checked(libc.fchmodat(this.fd, text(name), mode, AT_SYMLINK_NOFOLLOW), "chmod");
    using folder = this.enter(name);
    chmodSync(`/proc/self/fd/${folder.fd}`, mode);
  }

  /** False where we may not. */
  trySetOwner(name: string, uid: number, gid: number): boolean {
    return libc.fchownat(this.fd, text(name), uid, gid, AT_SYMLINK_NOFOLLOW) === 0;
  }

  rename(from: string, to: string): void {
    checked(libc.renameat(this.fd, text(from), this.fd, text(to)), "rename");
  }

  /** False, with nothing moved, if `to` exists. */
  moveUnlessTaken(from: string, into: Directory, to: string): boolean {
    if (renameWithFlags(this.fd, text(from), into.fd, text(to), RENAME_NOREPLACE) === 0) return true;
    if (into.status(to)) return false;
    // A network's file system may not know the flag. Any other failure shows again here.
    checked(libc.renameat(this.fd, text(from), into.fd, text(to)), "rename");
    return true;
  }

  remove(name: string): void {
    checked(libc.unlinkat(this.fd, text(name), 0), "unlink");
  }

  removeFolder(name: string): void {
    checked(libc.unlinkat(this.fd, text(name), AT_REMOVEDIR), "rmdir");
  }

  [Symbol.dispose](): void {
    closeSync(this.fd);
  }
}
