// Linux only. Unlike `fs.watch`, it can be asked for all that has happened up to this moment.
import { dlopen } from "bun:ffi";
import { close, constants } from "node:fs";
import { LIBRARY } from "./libc.ts";

export const IN = {
  MODIFY: 0x2,
  ATTRIB: 0x4,
  CLOSE_WRITE: 0x8,
  CLOSE_NOWRITE: 0x10,
  OPEN: 0x20,
  MOVED_FROM: 0x40,
  MOVED_TO: 0x80,
  CREATE: 0x100,
  DELETE: 0x200,
  UNMOUNT: 0x2000,
  Q_OVERFLOW: 0x4000,
  IGNORED: 0x8000,
  DONT_FOLLOW: 0x2000000,
  MASK_ADD: 0x20000000,
  ISDIR: 0x40000000,
} as const;

const IN_CLOEXEC = 0x80000;
const HEADER_BYTES = 16;

const load = () =>
  dlopen(LIBRARY, {
    inotify_add_watch: { args: ["i32", "ptr", "u32"], returns: "i32" },
    inotify_init1: { args: ["i32"], returns: "i32" },
    inotify_rm_watch: { args: ["i32", "i32"], returns: "i32" },
    read: { args: ["i32", "ptr", "u64"], returns: "i32" },
  }).symbols;

let loaded: ReturnType<typeof load> | undefined;

export class Inotify {
  private readonly events = Buffer.allocUnsafe(65_536);

  private constructor(
    private readonly libc: ReturnType<typeof load>,
    private readonly fd: number,
  ) {}

  /** Undefined on another system, and when the user has no instance left. */
  static open(): Inotify | undefined {
    if (process.platform !== "linux") return undefined;
    loaded ??= load();
    const fd = loaded.inotify_init1(constants.O_NONBLOCK | IN_CLOEXEC);
    return fd < 0 ? undefined : new Inotify(loaded, fd);
  }

  /** Watches a name in an open directory, or "." for itself. One inode has one number. Undefined when refused. */
  add(directoryFd: number, name: string, mask: number): number | undefined {
    const path = Buffer.from(`/proc/self/fd/${directoryFd}/${name}\0`, "latin1");
    const watch = this.libc.inotify_add_watch(this.fd, path, mask | IN.DONT_FOLLOW | IN.MASK_ADD);
    return watch < 0 ? undefined : watch;
  }

  remove(watch: number): void {
    this.libc.inotify_rm_watch(this.fd, watch);
  }

  /** Hands over the events that wait, with one character for each byte of a name. False if `maxReads` left some. */
  drain(take: (watch: number, mask: number, name: string) => void, maxReads: number): boolean {
    const { events } = this;
    for (let reads = 0; reads < maxReads; reads++) {
      const length = this.libc.read(this.fd, events, events.length);
      if (length <= 0) return true;
      for (let at = 0; at < length; ) {
        const [start, padded] = [at + HEADER_BYTES, events.readUInt32LE(at + 12)];
        const name = padded === 0 ? "" : events.toString("latin1", start, events.indexOf(0, start));
        take(events.readInt32LE(at), events.readUInt32LE(at + 4), name);
        at = start + padded;
      }
    }
    return false;
  }

  /** The kernel takes its time over this, so another thread waits for it. */
  close(): void {
    close(this.fd, () => {});
  }
}
