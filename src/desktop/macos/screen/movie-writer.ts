import { Failure } from "../../../base/failure.ts";
import { AVFoundation } from "../../../ffi/frameworks/avfoundation.ts";
import { Foundation } from "../../../ffi/frameworks/foundation.ts";
import { fileUrl, nsDictionary, release, retain, withPool, withReason } from "../../../ffi/objc/objects.ts";
import { type CMTime, type Id, NIL } from "../../../ffi/objc/types.ts";
import type { Size } from "../../desktop.ts";
import { runUntil } from "../media/run-loop.ts";
import type { RecordRequest } from "../media/wire.ts";

const { AVAssetWriter, AVAssetWriterInput, AVAssetWriterInputPixelBufferAdaptor: Adaptor } = AVFoundation;
const { AVAssetWriterStatus } = AVFoundation;

const MAX_BIT_RATE = 6_000_000;
/** Leaves room for the sound and the encoder's excess within what can be sent. */
const PICTURE_BITS = 8 * 14_000_000;

const number = (value: number): Id => Foundation.NSNumber["+numberWithUnsignedInt:"](value);

function pictureSettings({ durationMs }: RecordRequest, { width, height }: Size): Id {
  const bitRate = Math.min(MAX_BIT_RATE, Math.floor((1000 * PICTURE_BITS) / durationMs));
  return nsDictionary([
    [AVFoundation.AVVideoCodecKey, AVFoundation.AVVideoCodecTypeH264],
    [AVFoundation.AVVideoWidthKey, number(width)],
    [AVFoundation.AVVideoHeightKey, number(height)],
    [
      AVFoundation.AVVideoCompressionPropertiesKey,
      nsDictionary([[AVFoundation.AVVideoAverageBitRateKey, number(bitRate)]]),
    ],
  ]);
}

function soundSettings(): Id {
  return nsDictionary([
    [AVFoundation.AVFormatIDKey, number(AVFoundation.kAudioFormatMPEG4AAC)],
    [AVFoundation.AVNumberOfChannelsKey, number(1)],
    [AVFoundation.AVSampleRateKey, number(44_100)],
    [AVFoundation.AVEncoderBitRateKey, number(96_000)],
  ]);
}

/** An MP4 of H.264 and AAC. Make it, start it and add to it inside a pool. */
export class MovieWriter implements Disposable {
  private readonly writer: Id;
  private readonly pictures: Id;
  private readonly adaptor: Id;
  private readonly sound: Id | undefined;
  private origin: CMTime = { value: 0n, timescale: 1 };
  private hasAudio = false;

  constructor(request: RecordRequest, size: Size) {
    const error = new BigUint64Array(1);
    const create = AVAssetWriter["+assetWriterWithURL:fileType:error:"];
    this.writer = create(fileUrl(request.path), AVFoundation.AVFileTypeMPEG4, error);
    if (this.writer === NIL) throw this.failure(error[0]);
    this.pictures = this.addInput(AVFoundation.AVMediaTypeVideo, pictureSettings(request, size));
    if (request.includeAudio) this.sound = this.addInput(AVFoundation.AVMediaTypeAudio, soundSettings());
    const adapt = Adaptor["+assetWriterInputPixelBufferAdaptorWithAssetWriterInput:sourcePixelBufferAttributes:"];
    this.adaptor = adapt(this.pictures, NIL);
    AVAssetWriter["-setShouldOptimizeForNetworkUse:"](this.writer, true);
    if (!AVAssetWriter["-startWriting"](this.writer)) throw this.failure();
    // The writer holds its inputs.
    for (const object of [this.writer, this.adaptor]) retain(object);
  }

  /** `origin` is on the clock of the sound's samples. */
  start(origin: CMTime): void {
    this.origin = origin;
    AVAssetWriter["-startSessionAtSourceTime:"](this.writer, origin);
  }

  /** Whether it takes a picture now. Throws once it never will. */
  isReady(): boolean {
    return withPool(() => {
      if (AVAssetWriter["-status"](this.writer) !== AVAssetWriterStatus.Writing) throw this.failure();
      return AVAssetWriterInput["-isReadyForMoreMediaData"](this.pictures);
    });
  }

  addPicture(pixels: Id, atMs: number): void {
    if (!Adaptor["-appendPixelBuffer:withPresentationTime:"](this.adaptor, pixels, this.after(atMs)))
      throw this.failure();
  }

  addSound(sample: Id): void {
    if (this.sound && AVAssetWriterInput["-isReadyForMoreMediaData"](this.sound))
      this.hasAudio = AVAssetWriterInput["-appendSampleBuffer:"](this.sound, sample) || this.hasAudio;
  }

  async finish(lengthMs: number): Promise<{ hasAudio: boolean }> {
    let finished = false;
    withPool(() => {
      for (const input of [this.pictures, this.sound]) if (input) AVAssetWriterInput["-markAsFinished"](input);
      AVAssetWriter["-endSessionAtSourceTime:"](this.writer, this.after(lengthMs));
      AVAssetWriter["-finishWritingWithCompletionHandler:"](this.writer, () => {
        finished = true;
      });
    });
    await runUntil(() => finished);
    return withPool(() => {
      if (AVAssetWriter["-status"](this.writer) !== AVAssetWriterStatus.Completed) throw this.failure();
      return { hasAudio: this.hasAudio };
    });
  }

  [Symbol.dispose](): void {
    withPool(() => [this.adaptor, this.writer].forEach(release));
  }

  private addInput(media: Id, settings: Id): Id {
    const input = AVAssetWriterInput["+assetWriterInputWithMediaType:outputSettings:"](media, settings);
    AVAssetWriterInput["-setExpectsMediaDataInRealTime:"](input, true);
    AVAssetWriter["-addInput:"](this.writer, input);
    return input;
  }

  private after(ms: number): CMTime {
    const { value, timescale } = this.origin;
    return { value: value + BigInt(Math.round((ms * timescale) / 1000)), timescale };
  }

  private failure(error = AVAssetWriter["-error"](this.writer)): Failure {
    return new Failure("record_failed", withReason("The recording cannot be written.", error));
  }
}
