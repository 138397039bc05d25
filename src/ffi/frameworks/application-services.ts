import { framework } from "../objc/table.ts";

export const ApplicationServices = framework("ApplicationServices", {
  functions: {
    AXIsProcessTrusted: [[], "bool"],
    AXIsProcessTrustedWithOptions: [["id"], "bool"],
    AXUIElementCopyAttributeValue: [["id", "id", "ptr"], "i32"],
    AXUIElementCreateApplication: [["i32"], "id"],
    AXUIElementCreateSystemWide: [[], "id"],
    AXUIElementPerformAction: [["id", "id"], "i32"],
    AXUIElementSetAttributeValue: [["id", "id", "id"], "i32"],
    AXUIElementSetMessagingTimeout: [["id", "f32"], "i32"],
    AXValueGetValue: [["id", "u32", "ptr"], "bool"],
  },
  constants: ["kAXTrustedCheckOptionPrompt"],
  enums: {
    AXValueType: {
      CGPoint: 1,
      CGSize: 2,
    },
  },
});
