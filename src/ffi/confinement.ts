// Linux only, where a variadic function such as `syscall` takes its integers as any other does.
import { dlopen, ptr } from "bun:ffi";
import { LIBRARY, systemError } from "./libc.ts";

/** These calls have one number on every processor. */
const OPENAT2 = 437;
const LANDLOCK_CREATE_RULESET = 444;
const LANDLOCK_ADD_RULE = 445;
const LANDLOCK_RESTRICT_SELF = 446;

const CREATE_RULESET_VERSION = 1;
const RULE_PATH_BENEATH = 1;
const RESTRICT_SELF_TSYNC = 8;
const AT_FDCWD = -100;
const O_PATH_CLOEXEC = 0o12000000n;
const RESOLVE_NO_SYMLINKS = 4n;
const PR_SET_DUMPABLE = 4;
const PR_SET_SECCOMP = 22;
const PR_SET_NO_NEW_PRIVS = 38;
const SECCOMP_MODE_FILTER = 2;
const CAPABILITY_VERSION_3 = 0x20080522;
export const RLIMIT_LOCKS = 10;

const libc = dlopen(LIBRARY, {
  capget: { args: ["ptr", "ptr"], returns: "i32" },
  capset: { args: ["ptr", "ptr"], returns: "i32" },
  prctl: { args: ["i32", "u64", "u64", "u64", "u64"], returns: "i32" },
  prlimit: { args: ["i32", "i32", "ptr", "ptr"], returns: "i32" },
  syscall: { args: ["i64", "i64", "i64", "i64", "i64"], returns: "i32" },
}).symbols;

function syscall(number: number, ...args: (number | NodeJS.TypedArray)[]): number {
  const [a = 0, b = 0, c = 0, d = 0] = args.map((arg) => (typeof arg === "number" ? arg : ptr(arg)));
  return libc.syscall(number, a, b, c, d);
}

function checked(call: string, result: number): number {
  if (result < 0) throw systemError(call);
  return result;
}

/** 0 when the kernel has no Landlock, or has it switched off. */
export function landlockAbi(): number {
  return Math.max(0, syscall(LANDLOCK_CREATE_RULESET, 0, 0, CREATE_RULESET_VERSION));
}

/** Gives a descriptor, to be closed. */
export function createRuleset(fileRights: number, scopes: number): number {
  const attributes = BigUint64Array.of(BigInt(fileRights), 0n, BigInt(scopes));
  return checked("landlock_create_ruleset", syscall(LANDLOCK_CREATE_RULESET, attributes, attributes.byteLength));
}

/** False for what can carry no rule, such as a namespace's file. */
export function addRule(ruleset: number, fd: number, rights: number): boolean {
  return syscall(LANDLOCK_ADD_RULE, ruleset, RULE_PATH_BENEATH, Uint32Array.of(rights, 0, fd)) === 0;
}

/** For this thread and what it starts from now on. The runtime's other threads can follow from ABI 8. */
export function restrictSelf(ruleset: number, allThreads: boolean): void {
  checked("prctl", libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
  checked("landlock_restrict_self", syscall(LANDLOCK_RESTRICT_SELF, ruleset, allThreads ? RESTRICT_SELF_TSYNC : 0));
}

/** A descriptor that only names the file. Undefined when it is missing, or any part of the path is a link. */
export function openExactly(path: string): number | undefined {
  const how = BigUint64Array.of(O_PATH_CLOEXEC, 0n, RESOLVE_NO_SYMLINKS);
  const fd = syscall(OPENAT2, AT_FDCWD, Buffer.from(`${path}\0`), how, how.byteLength);
  return fd < 0 ? undefined : fd;
}

/** For this thread and what it starts. Each instruction takes 8 bytes. */
export function installFilter(instructions: Uint8Array): void {
  const program = BigUint64Array.of(BigInt(instructions.length / 8), BigInt(ptr(instructions)));
  checked("seccomp", libc.prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ptr(program), 0, 0));
}

/** Drops all of this thread's capabilities but those in the mask. After `restrictSelf`, no program gets them back. */
export function keepCapabilities(mask: number): void {
  const header = Uint32Array.of(CAPABILITY_VERSION_3, 0);
  const sets = new Uint32Array(6);
  checked("capget", libc.capget(header, sets));
  const kept = (sets[0] as number) & mask;
  checked("capset", libc.capset(header, Uint32Array.of(kept, kept, 0, 0, 0, 0)));
}

/** Closes our memory and descriptors to the other processes of our user. */
export function refuseTracing(): void {
  checked("prctl", libc.prctl(PR_SET_DUMPABLE, 0, 0, 0, 0));
}

/** The hard limit on file locks. Undefined when the process has gone, or is another user's. */
export function lockLimitOf(pid: number): number | undefined {
  const limits = new BigUint64Array(2);
  return libc.prlimit(pid, RLIMIT_LOCKS, null, limits) === 0 ? Number(limits[1]) : undefined;
}

export function setLockLimit(limit: number): void {
  checked("prlimit", libc.prlimit(0, RLIMIT_LOCKS, new BigUint64Array(2).fill(BigInt(limit)), null));
}
