import { framework } from "../objc/table.ts";

export const AppKit = framework("AppKit", {
  classes: {
    NSEvent: {
      "+mouseLocation": [[], "point"],
      "+eventWithCGEvent:": [["id"], "id"],
      "-charactersByApplyingModifiers:": [["u64"], "id"],
    },
    NSRunningApplication: {
      "+runningApplicationWithProcessIdentifier:": [["i32"], "id"],
      "-activateWithOptions:": [["u64"], "bool"],
      "-activationPolicy": [[], "i64"],
      "-bundleIdentifier": [[], "id"],
      "-bundleURL": [[], "id"],
      "-forceTerminate": [[], "bool"],
      "-isActive": [[], "bool"],
      "-isHidden": [[], "bool"],
      "-localizedName": [[], "id"],
      "-processIdentifier": [[], "i32"],
      "-terminate": [[], "bool"],
      "-unhide": [[], "bool"],
    },
    NSScreen: {
      "+screens": [[], "id"],
      "-backingScaleFactor": [[], "f64"],
      "-deviceDescription": [[], "id"],
      "-frame": [[], "rect"],
      "-localizedName": [[], "id"],
    },
    NSWorkspace: {
      "+sharedWorkspace": [[], "id"],
      "-notificationCenter": [[], "id"],
      "-runningApplications": [[], "id"],
    },
  },
  constants: [
    "NSWorkspaceDidActivateApplicationNotification",
    "NSWorkspaceSessionDidBecomeActiveNotification",
    "NSWorkspaceSessionDidResignActiveNotification",
  ],
  enums: {
    NSApplicationActivationOptions: {
      IgnoringOtherApps: 2,
    },
    NSApplicationActivationPolicy: {
      Regular: 0,
    },
  },
});
