import { System } from "../ffi/frameworks/system.ts";
import { sessionOf } from "../ffi/libc.ts";
import { NativeRuntime } from "../ffi/objc/native.ts";
import { ensureRuntime } from "../ffi/objc/runtime.ts";
import type { ProcessTable, SessionTable } from "./process-table.ts";

/** Unlike the long form, it describes other users' processes too, such as the `login` above each terminal's shell. */
const PROC_PIDT_SHORTBSDINFO = 13;
const PROC_PIDFDPIPEINFO = 6;
const MAX_PATH_BYTES = 4096;
/** Room for processes that start between counting and listing. */
const SPARE_PIDS = 256;

export function macProcessTable(): ProcessTable {
  ensureRuntime(() => new NativeRuntime());
  return {
    parentOf(pid) {
      const { size, offsets } = System.proc_bsdshortinfo;
      const info = Buffer.alloc(size);
      const filled = System.proc_pidinfo(pid, PROC_PIDT_SHORTBSDINFO, 0, info, size);
      return filled === size ? info.readUInt32LE(offsets.pbsi_ppid) : undefined;
    },
    executableOf(pid) {
      const path = Buffer.alloc(MAX_PATH_BYTES);
      const length = System.proc_pidpath(pid, path, path.length);
      return length > 0 ? path.toString("utf8", 0, length) : undefined;
    },
    responsibleFor: (pid) => System.responsibility_get_pid_responsible_for_pid(pid),
  };
}

export const macSessions: SessionTable = {
  isInUse: (session) => macSessions.membersOf(session).length > 0,
  membersOf(session) {
    ensureRuntime(() => new NativeRuntime());
    const pids = new Int32Array(Math.max(0, System.proc_listallpids(0n, 0)) + SPARE_PIDS);
    const count = Math.max(0, System.proc_listallpids(pids, pids.byteLength));
    // macOS gives no session for a zombie, and takes pid 0 to mean the caller.
    return [...pids.subarray(0, count)].filter((pid) => pid > 0 && sessionOf(pid) === session);
  },
  readsEndedPipe(pid) {
    ensureRuntime(() => new NativeRuntime());
    const { size, offsets } = System.pipe_fdinfo;
    const info = Buffer.alloc(size);
    if (System.proc_pidfdinfo(pid, 0, PROC_PIDFDPIPEINFO, info, size) !== size) return false;
    return info.readBigUInt64LE(offsets.pipeinfo + System.pipe_info.offsets.pipe_peerhandle) === 0n;
  },
};
