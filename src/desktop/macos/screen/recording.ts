// Runs in the media child, on its main thread. The parent's deadline ends any wait that is too long.
import { Failure } from "../../../base/failure.ts";
import { CoreGraphics } from "../../../ffi/frameworks/core-graphics.ts";
import { CoreMedia } from "../../../ffi/frameworks/core-media.ts";
import { ScreenCaptureKit } from "../../../ffi/frameworks/screen-capture-kit.ts";
import { System } from "../../../ffi/frameworks/system.ts";
import { freeAfterHandlers } from "../../../ffi/objc/late-freeing.ts";
import { itemsOf, nsArray, pooled, release, retain, withPool } from "../../../ffi/objc/objects.ts";
import { type CMTime, type Id, NIL } from "../../../ffi/objc/types.ts";
import type { Size } from "../../desktop.ts";
import { runUntil } from "../media/run-loop.ts";
import type { RecordRequest } from "../media/wire.ts";
import { MovieWriter } from "./movie-writer.ts";

const { SCContentFilter, SCDisplay, SCShareableContent, SCStream, SCStreamConfiguration } = ScreenCaptureKit;
const { Screen, Audio } = ScreenCaptureKit.SCStreamOutputType;

/** The most that the H.264 encoder takes. */
const MAX_SIZE = { width: 4096, height: 2304 };
/** We and the encoder each hold some of the stream's buffers. */
const QUEUE_DEPTH = 8;

const failed = (why: string): Failure => new Failure("record_failed", why);

/** The caller releases it. */
async function findDisplay(id: number): Promise<Id> {
  // A process without AppKit meets the window server only at such a call, and ScreenCaptureKit needs it.
  CoreGraphics.CGMainDisplayID();
  freeAfterHandlers(SCShareableContent);
  let found: Id | undefined;
  const pick = (content: Id): Id => {
    const displays = content === NIL ? [] : itemsOf(SCShareableContent["-displays"](content));
    const display = displays.find((each) => SCDisplay["-displayID"](each) === id);
    return display === undefined ? NIL : retain(display);
  };
  withPool(() =>
    SCShareableContent["+getShareableContentWithCompletionHandler:"]((content, _error) => {
      found = withPool(() => pick(content));
    }),
  );
  await runUntil(() => found !== undefined);
  if (found) return found;
  throw failed("macOS does not offer that display. It may be asleep, or screen recording may need allowing again.");
}

/** One pixel for each point, and even sides. */
function pictureSize(display: Id): Size {
  const [width, height] = [SCDisplay["-width"](display), SCDisplay["-height"](display)];
  const factor = Math.min(1, MAX_SIZE.width / width, MAX_SIZE.height / height);
  return { width: Math.round(width * factor) & ~1, height: Math.round(height * factor) & ~1 };
}

function timeOf(sample: Id): CMTime {
  const timing = Buffer.alloc(CoreMedia.CMSampleTimingInfo.size);
  if (CoreMedia.CMSampleBufferGetSampleTimingInfo(sample, 0, timing) !== 0) throw failed("A frame has no time.");
  const time = timing.subarray(CoreMedia.CMSampleTimingInfo.offsets.presentationTimeStamp);
  return { value: time.readBigInt64LE(), timescale: time.readInt32LE(CoreMedia.CMTime.offsets.timescale) };
}

/** The caller releases it. */
function newStream(display: Id, size: Size, { fps, includeAudio }: RecordRequest, delegate: Id): Id {
  const configuration = pooled(SCStreamConfiguration["+new"]());
  SCStreamConfiguration["-setWidth:"](configuration, size.width);
  SCStreamConfiguration["-setHeight:"](configuration, size.height);
  SCStreamConfiguration["-setQueueDepth:"](configuration, QUEUE_DEPTH);
  SCStreamConfiguration["-setShowsCursor:"](configuration, true);
  SCStreamConfiguration["-setMinimumFrameInterval:"](configuration, { value: 1n, timescale: Math.ceil(fps) });
  // What the speakers play, never the microphone.
  SCStreamConfiguration["-setCapturesAudio:"](configuration, includeAudio);
  const filter = SCContentFilter["-initWithDisplay:excludingWindows:"](
    SCContentFilter["+alloc"](),
    display,
    nsArray([]),
  );
  const init = SCStream["-initWithFilter:configuration:delegate:"];
  return init(SCStream["+alloc"](), pooled(filter), configuration, delegate);
}

export async function recordScreen(request: RecordRequest): Promise<{ hasAudio: boolean }> {
  using held = new DisposableStack();
  const drop = (object: Id): void => withPool(() => release(object));
  const display = held.adopt(await findDisplay(request.displayId), drop);
  const size = withPool(() => pictureSize(display));
  const movie = held.use(withPool(() => new MovieWriter(request, size)));
  // The stream sends a picture only when the screen changes. The movie gets the latest at each of its own frames.
  let [picture, startedAt, isOpen, brokeOff] = [NIL, 0, true, false];
  held.defer(() => {
    isOpen = false;
    drop(picture);
  });

  const take = (sample: Id, type: number): void => {
    if (type === Audio && picture !== NIL) movie.addSound(sample);
    const next = type === Audio ? NIL : CoreMedia.CMSampleBufferGetImageBuffer(sample);
    if (next === NIL) return;
    if (picture === NIL) {
      movie.start(timeOf(sample));
      startedAt = performance.now();
    }
    release(picture);
    picture = retain(next);
  };
  const breakOff = (): void => {
    brokeOff = true;
  };
  withPool(() => {
    const watcher = ScreenCaptureKit.SCStreamDelegate.implement(
      { "-stream:didStopWithError:": breakOff },
      { foreignThread: true },
    );
    const output = ScreenCaptureKit.SCStreamOutput.implement({
      "-stream:didOutputSampleBuffer:ofType:": (_stream, sample, type) => isOpen && withPool(() => take(sample, type)),
    });
    const stream = held.adopt(newStream(display, size, request, watcher), drop);
    for (const type of request.includeAudio ? [Screen, Audio] : [Screen])
      if (
        !SCStream["-addStreamOutput:type:sampleHandlerQueue:error:"](stream, output, type, System._dispatch_main_q, NIL)
      )
        throw failed("The screen's stream cannot be read.");
    SCStream["-startCaptureWithCompletionHandler:"](stream, (error) => error !== NIL && breakOff());
    held.defer(() => withPool(() => SCStream["-stopCaptureWithCompletionHandler:"](stream, () => {})));
  });

  const reach = async (atMs: number): Promise<void> => {
    await runUntil(() => brokeOff || (picture !== NIL && performance.now() >= startedAt + atMs && movie.isReady()));
    if (brokeOff) throw failed("macOS stopped the recording. The display may have gone, or the owner stopped it.");
  };
  const frameMs = 1000 / request.fps;
  for (let frame = 0; frame < Math.ceil((request.durationMs * request.fps) / 1000); frame++) {
    await reach(frame * frameMs);
    withPool(() => movie.addPicture(picture, frame * frameMs));
  }
  await reach(request.durationMs);
  isOpen = false;
  return await movie.finish(request.durationMs);
}
