import { framework } from "../objc/table.ts";

export const Speech = framework("Speech", {
  classes: {
    SFSpeechRecognizer: {
      "+authorizationStatus": [[], "i64"],
      "+requestAuthorization:": [[{ block: ["i64"], foreignThread: true }], "void"],
    },
  },
  enums: {
    SFSpeechRecognizerAuthorizationStatus: {
      NotDetermined: 0,
      Authorized: 3,
    },
  },
});
