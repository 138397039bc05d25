import { dlopen, type Pointer, read, toArrayBuffer } from "bun:ffi";
import { openSync, readFileSync } from "node:fs";
import { constants } from "node:os";
import { builtin } from "../base/builtin.ts";

const DARWIN = process.platform === "darwin";
export const LIBRARY = DARWIN ? "/usr/lib/libSystem.B.dylib" : "libc.so.6";

const LOCK_SH = 1;
const LOCK_EX = 2;
const LOCK_NB = 4;
const LOCK_UN = 8;
const POLLIN = 0x1;
const POLLOUT = 0x4;
const POLLERR = 0x8;
const POLLHUP = 0x10;
const SIG_IGN = 1n;
/** More than `struct sigaction` takes on any system. */
const SIGACTION_BYTES = 256;
const LINUX_F_SETOWN = 8;
const LINUX_SOL_SOCKET = 1;
const LINUX_SO_PEERCRED = 17;
const LINUX_SO_PEERPIDFD = 77;
const DARWIN_SOL_LOCAL = 0;
const DARWIN_LOCAL_PEERPID = 2;
const DARWIN_ATTR_BIT_MAP_COUNT = 5;
const DARWIN_ATTR_CMN_FULLPATH = 0x08000000;
/** A length, a reference, and the longest path that any release gives. */
const DARWIN_FULLPATH_BYTES = 12 + 8192;

// Fixed-arity functions only: Apple's arm64 passes variadic arguments on the stack, which bun:ffi does not.
const libc = dlopen(LIBRARY, {
  dup: { args: ["i32"], returns: "i32" },
  flock: { args: ["i32", "i32"], returns: "i32" },
  getpgid: { args: ["i32"], returns: "i32" },
  getsid: { args: ["i32"], returns: "i32" },
  getsockopt: { args: ["i32", "i32", "i32", "ptr", "ptr"], returns: "i32" },
  pipe: { args: ["ptr"], returns: "i32" },
  poll: { args: ["ptr", "u32", "i32"], returns: "i32" },
  sigaction: { args: ["i32", "ptr", "ptr"], returns: "i32" },
  umask: { args: ["u32"], returns: "u16" },
}).symbols;

const darwin = DARWIN
  ? dlopen(LIBRARY, {
      __error: { returns: "ptr" },
      _NSGetArgc: { returns: "ptr" },
      _NSGetArgv: { returns: "ptr" },
      strlen: { args: ["ptr"], returns: "u32" },
      getattrlist: { args: ["ptr", "ptr", "ptr", "u64", "u32"], returns: "i32" },
      getpeereid: { args: ["i32", "ptr", "ptr"], returns: "i32" },
    }).symbols
  : undefined;

// On Linux a variadic function such as `fcntl` takes its integers as any other does.
const linux = DARWIN
  ? undefined
  : dlopen(LIBRARY, {
      __errno_location: { returns: "ptr" },
      fcntl: { args: ["i32", "i32", "i32"], returns: "i32" },
    }).symbols;

const errnoAddress = (darwin?.__error() ?? linux?.__errno_location()) as Pointer;

export function systemError(call: string, errno: number = read.i32(errnoAddress)): Error {
  const code = builtin("node:util").getSystemErrorName(-errno);
  return Object.assign(new Error(`${call} failed with ${code}`), { code });
}

/** Returns the mask before it. `process.umask` refuses this in a Worker, where the app runs on macOS. */
export function setUmask(mask: number): number {
  return libc.umask(mask);
}

/** The effective user id, which the kernel reports to peers and gives to new files. */
export function ownUid(): number {
  return (process.geteuid as () => number)();
}

/** macOS only: the kernel's own path for a file, which is not opened, so that it need not be readable. */
export function kernelPathOf(path: string): string {
  const wanted = Uint32Array.of(DARWIN_ATTR_BIT_MAP_COUNT, DARWIN_ATTR_CMN_FULLPATH, 0, 0, 0, 0);
  const reply = Buffer.alloc(DARWIN_FULLPATH_BYTES);
  if (darwin?.getattrlist(Buffer.from(`${path}\0`), wanted, reply, reply.length, 0) !== 0)
    throw systemError("getattrlist");
  // After the reply's length come the path's offset from there, and its length with the final NUL.
  const start = 4 + reply.readInt32LE(4);
  return reply.toString("utf8", start, start + reply.readUInt32LE(8) - 1);
}

export interface PeerCredentials {
  uid: number;
  /** Unknown on macOS once the peer has closed its end. */
  pid: number | undefined;
}

/** Who is at the other end of a Unix socket, or undefined when the kernel will not say. */
export function peerCredentials(fd: number): PeerCredentials | undefined {
  if (darwin) {
    const [uid, gid, pid] = [new Uint32Array(1), new Uint32Array(1), new Int32Array(1)];
    if (darwin.getpeereid(fd, uid, gid) !== 0) return undefined;
    const hasPid = libc.getsockopt(fd, DARWIN_SOL_LOCAL, DARWIN_LOCAL_PEERPID, pid, Uint32Array.of(4)) === 0;
    return { uid: uid[0] as number, pid: hasPid ? pid[0] : undefined };
  }
  const ucred = new Uint32Array(3);
  if (libc.getsockopt(fd, LINUX_SOL_SOCKET, LINUX_SO_PEERCRED, ucred, Uint32Array.of(12)) !== 0) return undefined;
  return { uid: ucred[1] as number, pid: ucred[0] };
}

/** A pidfd, to be closed, of the process that connected to a Unix socket. Linux has them since 6.5. */
export function peerPidFd(fd: number): number | "gone" | "unsupported" {
  const pidFd = new Int32Array(1);
  if (libc.getsockopt(fd, LINUX_SOL_SOCKET, LINUX_SO_PEERPIDFD, pidFd, Uint32Array.of(4)) === 0)
    return pidFd[0] as number;
  return read.i32(errnoAddress) === constants.errno.ENOPROTOOPT ? "unsupported" : "gone";
}

/** Takes a `flock` without waiting. False when somebody else holds it. */
export function tryLock(fd: number, kind: "exclusive" | "shared" = "exclusive"): boolean {
  if (libc.flock(fd, (kind === "shared" ? LOCK_SH : LOCK_EX) | LOCK_NB) === 0) return true;
  const errno = read.i32(errnoAddress);
  if (errno === constants.errno.EWOULDBLOCK) return false;
  throw systemError("flock", errno);
}

export function unlock(fd: number): void {
  libc.flock(fd, LOCK_UN);
}

export function duplicate(fd: number): number {
  const copy = libc.dup(fd);
  if (copy < 0) throw systemError("dup");
  return copy;
}

export function openPipe(): { readFd: number; writeFd: number } {
  const ends = new Int32Array(2);
  if (libc.pipe(ends) !== 0) throw systemError("pipe");
  return { readFd: ends[0] as number, writeFd: ends[1] as number };
}

function pollNow(fd: number, events: number): number {
  const pollfd = Int32Array.of(fd, events);
  return libc.poll(pollfd, 1, 0) > 0 ? (pollfd[1] as number) >>> 16 : 0;
}

/** True after the peer's full close. Asks for POLLOUT alone: with POLLIN, macOS calls a half-close a hang-up too. */
export function hasHungUp(socketFd: number): boolean {
  return (pollNow(socketFd, POLLOUT) & (POLLERR | POLLHUP)) !== 0;
}

/** "closed" means that no writer is left, though data may be. */
export function pipeState(readFd: number): "closed" | "readable" | "empty" {
  const events = pollNow(readFd, POLLIN);
  if (events & POLLHUP) return "closed";
  return events & POLLIN ? "readable" : "empty";
}

/** -1 when the process has gone. */
export function sessionOf(pid: number): number {
  return libc.getsid(pid);
}

export function groupOf(pid: number): number | undefined {
  const group = libc.getpgid(pid);
  return group > 1 ? group : undefined;
}

let probeFd: number | undefined;

/**
 * Linux only: whether any process, group or session has this id, without a search of /proc.
 * The kernel lets a file's owner be set to just those ids, and /dev/null never signals its owner.
 */
export function isIdInUse(id: number): boolean {
  try {
    probeFd ??= openSync("/dev/null", "r");
  } catch {
    // Out of descriptors. The caller asks again later.
    return true;
  }
  return linux?.fcntl(probeFd, LINUX_F_SETOWN, id) === 0;
}

export function isIgnored(signal: number): boolean {
  // The handler is the first field on every system.
  const action = new BigUint64Array(SIGACTION_BYTES / 8);
  return libc.sigaction(signal, null, action) === 0 && action[0] === SIG_IGN;
}

/** Our command line as the bytes that we were given, with the program's name first. */
export function rawArguments(): Uint8Array[] {
  if (!darwin) {
    const words = readFileSync("/proc/self/cmdline", "latin1").split("\0").slice(0, -1);
    return words.map((word) => Buffer.from(word, "latin1"));
  }
  const argv = read.ptr(darwin._NSGetArgv() as Pointer) as Pointer;
  return Array.from({ length: read.i32(darwin._NSGetArgc() as Pointer) }, (_, index) => {
    const word = read.ptr(argv, 8 * index) as Pointer;
    const length = darwin.strlen(word);
    return length === 0 ? new Uint8Array() : new Uint8Array(toArrayBuffer(word, 0, length));
  });
}
