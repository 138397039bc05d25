// Runs in the media child, on its main thread. The parent's deadline ends any wait that is too long.

import { rmSync } from "node:fs";
import { Failure } from "../../../base/failure.ts";
import { AVFoundation } from "../../../ffi/frameworks/avfoundation.ts";
import { CoreMedia } from "../../../ffi/frameworks/core-media.ts";
import { CoreVideo } from "../../../ffi/frameworks/core-video.ts";
import { Foundation } from "../../../ffi/frameworks/foundation.ts";
import { System } from "../../../ffi/frameworks/system.ts";
import {
  bytesAt,
  fileUrl,
  itemsOf,
  nsArray,
  nsDictionary,
  nsString,
  pooled,
  release,
  retain,
  textOf,
  withPool,
  withReason,
} from "../../../ffi/objc/objects.ts";
import { type Id, NIL } from "../../../ffi/objc/types.ts";
import { newBitmap } from "../../bitmap.ts";
import type { Camera, Clip } from "../../desktop.ts";
import { runUntil } from "../media/run-loop.ts";

const { AVAssetExportSession, AVCaptureDevice, AVCaptureMovieFileOutput, AVCaptureSession } = AVFoundation;
const { AVCaptureDeviceDiscoverySession, AVCaptureDevicePosition, AVCaptureVideoDataOutput, AVURLAsset } = AVFoundation;
const { NSNumber } = Foundation;

/** A camera's first frames are dark, while its exposure settles. */
const WARM_UP_FRAMES = 10;

function failed(what: string, error: Id = NIL): Failure {
  return new Failure("camera_failed", withReason(what, error));
}

function describe(device: Id): Camera {
  const position = AVCaptureDevice["-position"](device);
  const { Front, Back } = AVCaptureDevicePosition;
  return {
    id: textOf(AVCaptureDevice["-uniqueID"](device)),
    name: textOf(AVCaptureDevice["-localizedName"](device)),
    position: position === Front ? "front" : position === Back ? "back" : "unspecified",
    deviceType: textOf(AVCaptureDevice["-deviceType"](device)),
  };
}

export function listCameras(): Camera[] {
  return withPool(() => {
    // The newer names for external and Continuity cameras are missing from macOS 13.
    const types = [
      AVFoundation.AVCaptureDeviceTypeBuiltInWideAngleCamera,
      AVFoundation.AVCaptureDeviceTypeExternalUnknown,
    ];
    const discovery = AVCaptureDeviceDiscoverySession["+discoverySessionWithDeviceTypes:mediaType:position:"](
      nsArray(types),
      AVFoundation.AVMediaTypeVideo,
      AVCaptureDevicePosition.Unspecified,
    );
    const preferred = AVCaptureDevice["+defaultDeviceWithMediaType:"](AVFoundation.AVMediaTypeVideo);
    const devices = [preferred, ...itemsOf(AVCaptureDeviceDiscoverySession["-devices"](discovery))];
    const cameras = devices.filter((device) => device !== NIL).map(describe);
    return [...new Map(cameras.map((camera) => [camera.id, camera])).values()];
  });
}

function addInput(session: Id, device: Id, what: string): void {
  if (device === NIL) throw failed(`The ${what} is not connected.`);
  const error = new BigUint64Array(1);
  const input = AVFoundation.AVCaptureDeviceInput["+deviceInputWithDevice:error:"](device, error);
  if (input === NIL || !AVCaptureSession["-canAddInput:"](session, input))
    throw failed(`Cannot open the ${what}.`, error[0]);
  AVCaptureSession["-addInput:"](session, input);
}

/** `makeOutput` gives an object of ours, which then lives as long as the session. */
function startSession(id: string, includeAudio: boolean, makeOutput: () => Id): Disposable & { output: Id } {
  return withPool(() => {
    const session = pooled(AVCaptureSession["+new"]());
    addInput(session, AVCaptureDevice["+deviceWithUniqueID:"](nsString(id)), "camera");
    if (includeAudio)
      addInput(session, AVCaptureDevice["+defaultDeviceWithMediaType:"](AVFoundation.AVMediaTypeAudio), "microphone");
    const output = pooled(makeOutput());
    if (!AVCaptureSession["-canAddOutput:"](session, output)) throw failed("The camera cannot deliver video.");
    AVCaptureSession["-addOutput:"](session, output);
    AVCaptureSession["-startRunning"](session);
    if (!AVCaptureSession["-isRunning"](session)) throw failed("The camera did not start.");
    retain(session);
    const stop = (): void => {
      AVCaptureSession["-stopRunning"](session);
      release(session);
    };
    return { output, [Symbol.dispose]: () => withPool(stop) };
  });
}

/** Streams video and discards it, since many cameras ignore their controls while idle. */
export function startStream(id: string): Disposable {
  return startSession(id, false, AVCaptureVideoDataOutput["+new"]);
}

function bitmapOf(pixels: Id): Buffer {
  const readOnly = CoreVideo.CVPixelBufferLockFlags.kCVPixelBufferLock_ReadOnly;
  const isReadable =
    CoreVideo.CVPixelBufferGetPixelFormatType(pixels) === CoreVideo.kCVPixelFormatType_32BGRA &&
    CoreVideo.CVPixelBufferLockBaseAddress(pixels, readOnly) === 0;
  if (!isReadable) throw failed("The camera's picture cannot be read.");
  const [width, height] = [CoreVideo.CVPixelBufferGetWidth(pixels), CoreVideo.CVPixelBufferGetHeight(pixels)];
  const stride = CoreVideo.CVPixelBufferGetBytesPerRow(pixels);
  const rows = bytesAt(CoreVideo.CVPixelBufferGetBaseAddress(pixels), stride * height);
  CoreVideo.CVPixelBufferUnlockBaseAddress(pixels, readOnly);

  const rowBytes = width * 4;
  const { bitmap, pixels: into } = newBitmap({ width, height });
  for (let row = 0; row < height; row++) into.set(rows.subarray(row * stride, row * stride + rowBytes), row * rowBytes);
  return bitmap;
}

export async function takePicture(id: string, delayMs: number): Promise<Buffer> {
  let frames = 0;
  let readyAt: number | undefined;
  let kept = NIL;
  using _session = startSession(id, false, () => {
    const delegate = AVFoundation.AVCaptureVideoDataOutputSampleBufferDelegate.implement({
      "-captureOutput:didOutputSampleBuffer:fromConnection:"(_output, sample, _connection) {
        readyAt ??= performance.now() + delayMs;
        if (++frames <= WARM_UP_FRAMES || performance.now() < readyAt || kept !== NIL) return;
        const pixels = CoreMedia.CMSampleBufferGetImageBuffer(sample);
        if (pixels !== NIL) kept = retain(pixels);
      },
    });
    const output = AVCaptureVideoDataOutput["+new"]();
    const format = NSNumber["+numberWithUnsignedInt:"](CoreVideo.kCVPixelFormatType_32BGRA);
    const settings = nsDictionary([[CoreVideo.kCVPixelBufferPixelFormatTypeKey, format]]);
    AVCaptureVideoDataOutput["-setVideoSettings:"](output, settings);
    AVCaptureVideoDataOutput["-setSampleBufferDelegate:queue:"](output, delegate, System._dispatch_main_q);
    return output;
  });
  await runUntil(() => kept !== NIL);
  return withPool(() => bitmapOf(pooled(kept)));
}

type ClipRequest = Omit<Clip, "camera"> & { id: string };

async function recordMovie({ id, includeAudio, durationMs, path }: ClipRequest): Promise<void> {
  using session = startSession(id, includeAudio, AVCaptureMovieFileOutput["+new"]);
  let stopAt = Number.POSITIVE_INFINITY;
  let ending: "clean" | "error" | undefined;
  withPool(() => {
    const delegate = AVFoundation.AVCaptureFileOutputRecordingDelegate.implement(
      {
        "-captureOutput:didStartRecordingToOutputFileAtURL:fromConnections:"() {
          stopAt = performance.now() + durationMs;
        },
        "-captureOutput:didFinishRecordingToOutputFileAtURL:fromConnections:error:"(_output, _url, _from, error) {
          ending = error === NIL ? "clean" : "error";
        },
      },
      { foreignThread: true },
    );
    AVCaptureMovieFileOutput["-startRecordingToOutputFileURL:recordingDelegate:"](
      session.output,
      fileUrl(path),
      delegate,
    );
  });
  await runUntil(() => ending !== undefined || performance.now() >= stopAt);
  withPool(() => AVCaptureMovieFileOutput["-stopRecording"](session.output));
  await runUntil(() => ending !== undefined);
  if (ending === "error") throw failed("The recording broke off. Check the camera's cable and the free disk space.");
}

async function convertToMp4(movie: string, path: string): Promise<{ hasAudio: boolean }> {
  let finished = false;
  const { exporter, hasAudio } = withPool(() => {
    const asset = AVURLAsset["+assetWithURL:"](fileUrl(movie));
    const tracks = itemsOf(AVURLAsset["-tracksWithMediaType:"](asset, AVFoundation.AVMediaTypeAudio));
    const preset = AVFoundation.AVAssetExportPresetMediumQuality;
    const exporter = AVAssetExportSession["+exportSessionWithAsset:presetName:"](asset, preset);
    if (exporter === NIL) throw failed("The recording cannot be converted to MP4.");
    AVAssetExportSession["-setOutputURL:"](exporter, fileUrl(path));
    AVAssetExportSession["-setOutputFileType:"](exporter, AVFoundation.AVFileTypeMPEG4);
    AVAssetExportSession["-setShouldOptimizeForNetworkUse:"](exporter, true);
    AVAssetExportSession["-exportAsynchronouslyWithCompletionHandler:"](exporter, () => {
      finished = true;
    });
    return { exporter: retain(exporter), hasAudio: tracks.length > 0 };
  });
  await runUntil(() => finished);
  return withPool(() => {
    if (AVAssetExportSession["-status"](pooled(exporter)) !== AVFoundation.AVAssetExportSessionStatus.Completed)
      throw failed("The recording cannot be converted to MP4.", AVAssetExportSession["-error"](exporter));
    return { hasAudio };
  });
}

export async function recordClip(clip: ClipRequest): Promise<{ hasAudio: boolean }> {
  const movie = `${clip.path}.mov`;
  try {
    await recordMovie({ ...clip, path: movie });
    return await convertToMp4(movie, clip.path);
  } finally {
    rmSync(movie, { force: true });
  }
}
