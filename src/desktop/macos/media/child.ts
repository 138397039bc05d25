import { codeOf, Failure, messageOf } from "../../../base/failure.ts";
import { System } from "../../../ffi/frameworks/system.ts";
import { realPath } from "../../../ffi/real-path.ts";
import { listCameras, recordClip, startStream, takePicture } from "../camera/capture.ts";
import { readAxes, writeAxes } from "../camera/uvc.ts";
import { usbAddressOf, withVideoControl } from "../camera/uvc-usb.ts";
import { recordScreen } from "../screen/recording.ts";
import { type MediaRequest, requestSchema } from "./wire.ts";

const MAX_PATH_BYTES = 4096;

/**
 * macOS charges a use of the camera or the screen to the responsible process. Anybody can start this binary as its own responsible
 * process, with `open` or launchd, and it then has the app's grant. Otherwise it has only what its starter has already.
 * The parent's path alone would not do: a parent can turn into the app, with exec, after it has started us.
 */
function requireAppAsParent(): void {
  const path = Buffer.alloc(MAX_PATH_BYTES);
  const parent = path.toString("utf8", 0, System.proc_pidpath(process.ppid, path, path.length));
  const responsible = System.responsibility_get_pid_responsible_for_pid(process.pid);
  if (responsible <= 0 || responsible === process.pid || parent !== realPath(process.execPath))
    throw new Failure("not_the_app", "Only the app itself may start its camera process.");
}

/** Answers each line until they end. */
export async function serveCamera(lines: AsyncIterable<string> | string[], reply: (line: string) => void) {
  requireAppAsParent();
  using streams = new DisposableStack();
  const streaming = new Set<string>();

  async function perform(request: MediaRequest): Promise<unknown> {
    if (request.job === "list") return listCameras();
    if (request.job === "snap") return (await takePicture(request.id, request.delayMs)).toBase64();
    if (request.job === "clip") return recordClip(request);
    if (request.job === "record") return recordScreen(request);
    const address = usbAddressOf(request.id);
    if (!address && request.job === "read") return {};
    if (!address) throw new Failure("camera_failed", "It is not a USB camera.");
    // Many cameras ignore their controls while no video flows.
    if (!streaming.has(request.id)) streams.use(startStream(request.id));
    streaming.add(request.id);
    return withVideoControl(address, (control) =>
      request.job === "read" ? readAxes(control) : writeAxes(control, request.values),
    );
  }

  for await (const line of lines) {
    if (line === "") continue;
    try {
      reply(JSON.stringify({ result: (await perform(requestSchema.parse(JSON.parse(line)))) ?? null }));
    } catch (error) {
      reply(JSON.stringify({ error: { code: codeOf(error) ?? "camera_failed", message: messageOf(error) } }));
    }
  }
}
