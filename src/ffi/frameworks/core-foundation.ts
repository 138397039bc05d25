import { framework } from "../objc/table.ts";

export const CoreFoundation = framework("CoreFoundation", {
  functions: {
    CFRunLoopRunInMode: [["id", "f64", "bool"], "i32"],
    CFUUIDCreateFromString: [["id", "id"], "id"],
  },
  constants: ["kCFRunLoopDefaultMode"],
});
