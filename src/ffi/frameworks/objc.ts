import { framework } from "../objc/table.ts";

export const ObjC = framework("objc", {
  functions: {
    class_addMethod: [["id", "sel", "ptr", "cstring"], "bool"],
    class_getClassMethod: [["id", "sel"], "ptr"],
    class_getInstanceMethod: [["id", "sel"], "ptr"],
    class_getMethodImplementation: [["id", "sel"], "ptr"],
    class_replaceMethod: [["id", "sel", "ptr", "cstring"], "ptr"],
    method_getTypeEncoding: [["ptr"], "cstring"],
    objc_allocateClassPair: [["id", "cstring", "u64"], "id"],
    objc_getClass: [["cstring"], "id"],
    objc_getProtocol: [["cstring"], "ptr"],
    objc_registerClassPair: [["id"], "void"],
    protocol_copyMethodDescriptionList: [["ptr", "bool", "bool", "ptr"], "ptr"],
    sel_getName: [["ptr"], "cstring"],
    sel_registerName: [["cstring"], "sel"],
  },
});
