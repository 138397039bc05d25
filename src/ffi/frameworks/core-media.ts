import { framework } from "../objc/table.ts";

export const CoreMedia = framework("CoreMedia", {
  functions: {
    CMSampleBufferGetImageBuffer: [["id"], "id"],
  },
});
