// ScreenCaptureKit and AVAssetWriter behind the recorder: a wide display whose picture changes once, and steady sound.
import { writeFileSync } from "node:fs";
import { SimulatedMac } from "./simulated-camera.ts";

/** Beyond what a number holds exactly, as the clock is after some months. */
export const CLOCK = 2n ** 60n + 1n;

export function simulatedScreen(answers = {}) {
  const outputs = [];
  const pictures = ["first", null, "second"];
  let [streaming, status] = [false, 0];
  const mac = new SimulatedMac({
    CFRunLoopRunInMode: () => {
      const deliver = mac.implemented.get("-stream:didOutputSampleBuffer:ofType:");
      for (const type of streaming ? outputs.toReversed() : [])
        deliver(0n, mac.wrap({ picture: type === 0 ? pictures.shift() : null }), type);
    },
    "SCShareableContent +getShareableContentWithCompletionHandler:": (done) =>
      void setTimeout(() => done(mac.wrap({}), 0n)),
    "SCShareableContent -displays": [{ id: 7 }, { id: 3 }],
    "SCDisplay -displayID": ({ id }) => id,
    "SCDisplay -width": 5120,
    "SCDisplay -height": 1444,
    "SCStream -addStreamOutput:type:sampleHandlerQueue:error:": (_stream, _output, type) => outputs.push(type) > 0,
    "SCStream -startCaptureWithCompletionHandler:": () => {
      streaming = true;
    },
    "SCStream -stopCaptureWithCompletionHandler:": () => {
      streaming = false;
    },
    CMSampleBufferGetImageBuffer: ({ picture }) => picture,
    CMSampleBufferGetSampleTimingInfo: (_sample, _at, into) =>
      void [into.writeBigInt64LE(CLOCK, 24), into.writeInt32LE(1e9, 32)],
    "AVAssetWriter -startWriting": () => ++status > 0,
    "AVAssetWriter -status": () => status,
    "AVAssetWriter -error": "Disk full",
    "AVAssetWriterInput -isReadyForMoreMediaData": true,
    "AVAssetWriterInput -appendSampleBuffer:": true,
    "AVAssetWriterInputPixelBufferAdaptor -appendPixelBuffer:withPresentationTime:": true,
    "AVAssetWriter -finishWritingWithCompletionHandler:": (writer, done) => {
      writeFileSync(writer.args[0], "mp4");
      status = 2;
      setTimeout(done);
    },
    ...answers,
  });
  return mac;
}
