import { framework } from "../objc/table.ts";

export const UserNotifications = framework("UserNotifications", {
  classes: {
    UNMutableNotificationContent: {
      "+new": [[], "id"],
      "-setBody:": [["id"], "void"],
      "-setInterruptionLevel:": [["u64"], "void"],
      "-setSound:": [["id"], "void"],
      "-setTitle:": [["id"], "void"],
    },
    UNNotificationRequest: {
      "+requestWithIdentifier:content:trigger:": [["id", "id", "id"], "id"],
    },
    UNNotificationSettings: {
      "-authorizationStatus": [[], "i64"],
    },
    UNNotificationSound: {
      "+defaultSound": [[], "id"],
      "+soundNamed:": [["id"], "id"],
    },
    UNUserNotificationCenter: {
      "+currentNotificationCenter": [[], "id"],
      "-addNotificationRequest:withCompletionHandler:": [["id", { block: ["id"], foreignThread: true }], "void"],
      "-getNotificationSettingsWithCompletionHandler:": [[{ block: ["id"], foreignThread: true }], "void"],
      "-requestAuthorizationWithOptions:completionHandler:": [
        ["u64", { block: ["bool", "id"], foreignThread: true }],
        "void",
      ],
    },
  },
  enums: {
    UNAuthorizationOptions: {
      Sound: 2,
      Alert: 4,
    },
    UNAuthorizationStatus: { Authorized: 2, Provisional: 3 },
    UNNotificationInterruptionLevel: {
      Passive: 0,
      Active: 1,
    },
  },
});
