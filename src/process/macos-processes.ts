import { System } from "../ffi/frameworks/system.ts";
import { NativeRuntime } from "../ffi/objc/native.ts";
import { ensureRuntime } from "../ffi/objc/runtime.ts";
import type { ProcessTable } from "./process-table.ts";

/** Unlike the long form, it describes other users' processes too, such as the `login` above each terminal's shell. */
const PROC_PIDT_SHORTBSDINFO = 13;
const MAX_PATH_BYTES = 4096;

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
