import { framework } from "../objc/table.ts";

export const ObjC = framework("objc", {
  functions: {
    class_addMethod: [["id", "sel", "ptr", "cstring"], "bool"],
    objc_allocateClassPair: [["id", "cstring", "u64"], "id"],
    objc_getClass: [["cstring"], "id"],
    objc_registerClassPair: [["id"], "void"],
    sel_registerName: [["cstring"], "sel"],
  },
});
