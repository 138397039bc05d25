import { framework } from "../objc/table.ts";

export const ApplicationServices = framework("ApplicationServices", {
  functions: {
    AXIsProcessTrusted: [[], "bool"],
    AXIsProcessTrustedWithOptions: [["id"], "bool"],
    AXUIElementCopyAttributeValue: [["id", "id", "ptr"], "i32"],
    AXUIElementCopyAttributeValues: [["id", "id", "i64", "i64", "ptr"], "i32"],
    AXUIElementCopyMultipleAttributeValues: [["id", "id", "u32", "ptr"], "i32"],
    AXUIElementCreateApplication: [["i32"], "id"],
    AXUIElementCreateSystemWide: [[], "id"],
    AXUIElementGetAttributeValueCount: [["id", "id", "ptr"], "i32"],
    AXUIElementGetTypeID: [[], "u64"],
    AXUIElementIsAttributeSettable: [["id", "id", "ptr"], "i32"],
    AXUIElementPerformAction: [["id", "id"], "i32"],
    AXUIElementSetAttributeValue: [["id", "id", "id"], "i32"],
    AXUIElementSetMessagingTimeout: [["id", "f32"], "i32"],
    AXValueGetTypeID: [[], "u64"],
    AXValueGetValue: [["id", "u32", "ptr"], "bool"],
  },
  constants: ["kAXTrustedCheckOptionPrompt"],
  enums: {
    AXError: {
      Success: 0,
      InvalidUIElement: -25202,
      CannotComplete: -25204,
      APIDisabled: -25211,
    },
    AXValueType: {
      CGPoint: 1,
      CGSize: 2,
    },
  },
});
