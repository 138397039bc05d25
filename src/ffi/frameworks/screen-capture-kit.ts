import { framework } from "../objc/table.ts";

const done = { block: ["id"], foreignThread: true } as const;

export const ScreenCaptureKit = framework("ScreenCaptureKit", {
  classes: {
    SCContentFilter: {
      "+alloc": [[], "id"],
      "-initWithDisplay:excludingWindows:": [["id", "id"], "id"],
    },
    SCDisplay: {
      "-displayID": [[], "u32"],
      "-height": [[], "i64"],
      "-width": [[], "i64"],
    },
    SCShareableContent: {
      "+getShareableContentWithCompletionHandler:": [[{ block: ["id", "id"], foreignThread: true }], "void"],
      "-displays": [[], "id"],
    },
    SCStream: {
      "+alloc": [[], "id"],
      "-addStreamOutput:type:sampleHandlerQueue:error:": [["id", "i64", "id", "ptr"], "bool"],
      "-initWithFilter:configuration:delegate:": [["id", "id", "id"], "id"],
      "-startCaptureWithCompletionHandler:": [[done], "void"],
      "-stopCaptureWithCompletionHandler:": [[done], "void"],
    },
    SCStreamConfiguration: {
      "+new": [[], "id"],
      "-setCapturesAudio:": [["bool"], "void"],
      "-setHeight:": [["u64"], "void"],
      "-setMinimumFrameInterval:": [["time"], "void"],
      "-setQueueDepth:": [["i64"], "void"],
      "-setShowsCursor:": [["bool"], "void"],
      "-setWidth:": [["u64"], "void"],
    },
  },
  protocols: {
    SCStreamDelegate: { "-stream:didStopWithError:": [["id", "id"], "void"] },
    SCStreamOutput: { "-stream:didOutputSampleBuffer:ofType:": [["id", "id", "i64"], "void"] },
  },
  enums: { SCStreamOutputType: { Screen: 0, Audio: 1 } },
});
