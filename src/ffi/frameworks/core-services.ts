import { framework } from "../objc/table.ts";

export const CoreServices = framework("CoreServices", {
  functions: {
    AEDeterminePermissionToAutomateTarget: [["ptr", "u32", "u32", "bool"], "i32"],
  },
  numbers: {
    errAEEventNotPermitted: -1743,
    errAEEventWouldRequireUserConsent: -1744,
    typeWildCard: 707406378,
  },
});
