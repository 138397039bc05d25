import { framework } from "../objc/table.ts";

export const LocalAuthentication = framework("LocalAuthentication", {
  classes: {
    LAContext: {
      "+new": [[], "id"],
      "-canEvaluatePolicy:error:": [["i64", "ptr"], "bool"],
      "-evaluatePolicy:localizedReason:reply:": [["i64", "id", { block: ["bool", "id"], foreignThread: true }], "void"],
      "-invalidate": [[], "void"],
    },
  },
  enums: { LAPolicy: { LAPolicyDeviceOwnerAuthentication: 2 } },
});
