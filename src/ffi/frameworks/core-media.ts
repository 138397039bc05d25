import { framework } from "../objc/table.ts";

export const CoreMedia = framework("CoreMedia", {
  functions: {
    CMSampleBufferGetImageBuffer: [["id"], "id"],
    CMSampleBufferGetSampleTimingInfo: [["id", "i64", "ptr"], "i32"],
  },
  structs: {
    CMSampleTimingInfo: { size: 72, offsets: { presentationTimeStamp: 24 } },
    CMTime: { size: 24, offsets: { value: 0, timescale: 8, flags: 12 } },
  },
});
