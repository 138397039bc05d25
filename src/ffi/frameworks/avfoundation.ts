import { framework } from "../objc/table.ts";

export const AVFoundation = framework("AVFoundation", {
  classes: {
    AVCaptureDevice: {
      "+authorizationStatusForMediaType:": [["id"], "i64"],
      "+requestAccessForMediaType:completionHandler:": [["id", { block: ["bool"], foreignThread: true }], "void"],
    },
  },
  constants: ["AVMediaTypeAudio", "AVMediaTypeVideo"],
  enums: {
    AVAuthorizationStatus: {
      NotDetermined: 0,
      Authorized: 3,
    },
  },
});
