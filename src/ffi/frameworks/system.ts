import { framework } from "../objc/table.ts";

export const System = framework("System", {
  functions: {
    dispatch_resume: [["id"], "void"],
    dispatch_source_create: [["ptr", "u64", "u64", "id"], "id"],
    dispatch_source_set_event_handler: [["id", { block: [] }], "void"],
    getsockopt: [["i32", "i32", "i32", "ptr", "ptr"], "i32"],
    proc_listallpids: [["ptr", "i32"], "i32"],
    proc_pidfdinfo: [["i32", "i32", "i32", "ptr", "i32"], "i32"],
    proc_pidinfo: [["i32", "i32", "u64", "ptr", "i32"], "i32"],
    proc_pidpath: [["i32", "ptr", "u32"], "i32"],
    responsibility_get_pid_responsible_for_pid: [["i32"], "i32"],
  },
  structs: {
    pipe_fdinfo: { size: 184, offsets: { pipeinfo: 24 } },
    pipe_info: { size: 160, offsets: { pipe_peerhandle: 144 } },
    proc_bsdshortinfo: { size: 64, offsets: { pbsi_ppid: 4 } },
  },
  unpublished: ["responsibility_get_pid_responsible_for_pid"],
  addresses: ["_dispatch_main_q", "_dispatch_source_type_signal"],
});
