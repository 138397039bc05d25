import { framework } from "../objc/table.ts";

export const CoreFoundation = framework("CoreFoundation", {
  functions: {
    CFGetTypeID: [["id"], "u64"],
    CFRunLoopRunInMode: [["id", "f64", "bool"], "i32"],
    CFUUIDCreateFromString: [["id", "id"], "id"],
  },
  constants: ["kCFRunLoopDefaultMode"],
});
