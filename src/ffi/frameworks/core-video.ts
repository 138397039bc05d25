import { framework } from "../objc/table.ts";

export const CoreVideo = framework("CoreVideo", {
  functions: {
    CVPixelBufferGetBaseAddress: [["id"], "ptr"],
    CVPixelBufferGetBytesPerRow: [["id"], "u64"],
    CVPixelBufferGetHeight: [["id"], "u64"],
    CVPixelBufferGetPixelFormatType: [["id"], "u32"],
    CVPixelBufferGetWidth: [["id"], "u64"],
    CVPixelBufferLockBaseAddress: [["id", "u64"], "i32"],
    CVPixelBufferUnlockBaseAddress: [["id", "u64"], "i32"],
  },
  constants: ["kCVPixelBufferPixelFormatTypeKey"],
  enums: { CVPixelBufferLockFlags: { kCVPixelBufferLock_ReadOnly: 1 } },
  numbers: { kCVPixelFormatType_32BGRA: 0x42475241 },
});
