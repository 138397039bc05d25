// How each permission is read and asked for.
import { codeOf, messageOf } from "../../base/failure.ts";
import { ApplicationServices } from "../../ffi/frameworks/application-services.ts";
import { AVFoundation } from "../../ffi/frameworks/avfoundation.ts";
import { CoreGraphics } from "../../ffi/frameworks/core-graphics.ts";
import { CoreServices } from "../../ffi/frameworks/core-services.ts";
import { Foundation } from "../../ffi/frameworks/foundation.ts";
import { Speech } from "../../ffi/frameworks/speech.ts";
import { nsDictionary, nsString, withPool } from "../../ffi/objc/objects.ts";
import type { Permission } from "../desktop.ts";
import { completion } from "./completion.ts";
import { authorizeNotifications } from "./notifications.ts";
import { isBundledApp } from "./own-bundle.ts";
import type { RunProgram } from "./programs.ts";

const PRIVACY = "com.apple.preference.security?Privacy_";
/** Automation is granted for each target, and can be read only for one that runs. Finder always does. */
const FINDER = "com.apple.finder";
const ANSWER_TIMEOUT_MS = 300_000;

export interface Grant {
  /** Its place in System Settings. */
  pane: string;
  /** The Info.plist key without which asking ends the process. */
  usage?: string;
  /** Call it inside a pool. Undefined if macOS does not tell. */
  read(): boolean | undefined;
  /** Prompts if the user has not decided. */
  ask(signal: AbortSignal): Promise<boolean>;
}

const screenRecording: Grant = {
  pane: `${PRIVACY}ScreenCapture`,
  read: () => CoreGraphics.CGPreflightScreenCaptureAccess(),
  ask: async () => withPool(() => CoreGraphics.CGRequestScreenCaptureAccess()),
};

/** One switch in System Settings covers both reading other apps' windows and posting events. */
const accessibility: Grant = {
  pane: `${PRIVACY}Accessibility`,
  read: () => ApplicationServices.AXIsProcessTrusted() && CoreGraphics.CGPreflightPostEventAccess(),
  ask: async () =>
    withPool(() => {
      const prompt = [
        ApplicationServices.kAXTrustedCheckOptionPrompt,
        Foundation.NSNumber["+numberWithBool:"](true),
      ] as const;
      return (
        ApplicationServices.AXIsProcessTrustedWithOptions(nsDictionary([prompt])) &&
        CoreGraphics.CGRequestPostEventAccess()
      );
    }),
};

function captureDevice(name: "Camera" | "Microphone", media: "AVMediaTypeVideo" | "AVMediaTypeAudio"): Grant {
  const { AVAuthorizationStatus, AVCaptureDevice } = AVFoundation;
  return {
    pane: `${PRIVACY}${name}`,
    usage: `NS${name}UsageDescription`,
    read: () =>
      AVCaptureDevice["+authorizationStatusForMediaType:"](AVFoundation[media]) === AVAuthorizationStatus.Authorized,
    ask: (signal) =>
      completion(signal, (done) =>
        AVCaptureDevice["+requestAccessForMediaType:completionHandler:"](AVFoundation[media], done),
      ),
  };
}

const { SFSpeechRecognizer, SFSpeechRecognizerAuthorizationStatus: SpeechStatus } = Speech;
const speechRecognition: Grant = {
  pane: `${PRIVACY}SpeechRecognition`,
  usage: "NSSpeechRecognitionUsageDescription",
  read: () => SFSpeechRecognizer["+authorizationStatus"]() === SpeechStatus.Authorized,
  ask: (signal) =>
    completion(signal, (done) =>
      SFSpeechRecognizer["+requestAuthorization:"]((status) => done(status === SpeechStatus.Authorized)),
    ),
};

/** The app's own state comes only as an object on another thread, where it is freed before we can read it. */
const notifications: Grant = {
  pane: "com.apple.Notifications-Settings.extension",
  read: () => (isBundledApp() ? undefined : false),
  ask: authorizeNotifications,
};

function mayScriptFinder(): boolean | undefined {
  const { NSAppleEventDescriptor } = Foundation;
  const { errAEEventNotPermitted, errAEEventWouldRequireUserConsent, typeWildCard } = CoreServices;
  const target = NSAppleEventDescriptor["-aeDesc"](
    NSAppleEventDescriptor["+descriptorWithBundleIdentifier:"](nsString(FINDER)),
  );
  const status = CoreServices.AEDeterminePermissionToAutomateTarget(target, typeWildCard, typeWildCard, false);
  if (status === errAEEventNotPermitted || status === errAEEventWouldRequireUserConsent) return false;
  return status === 0 ? true : undefined;
}

function automation(run: RunProgram): Grant {
  // Reading waits on another process, and macOS repeats its first answer to us anyway.
  let known: boolean | undefined;
  return {
    pane: `${PRIVACY}Automation`,
    usage: "NSAppleEventsUsageDescription",
    read: () => (known ??= mayScriptFinder()),
    async ask(signal) {
      // The prompt blocks whoever raises it, so a child does, in our name.
      const script = `tell application id "${FINDER}" to count windows`;
      const isRefusal = (error: unknown): boolean =>
        codeOf(error) === "tool_failed" && messageOf(error).includes(`(${CoreServices.errAEEventNotPermitted})`);
      const granted = await run("osascript", ["-e", script], signal, ANSWER_TIMEOUT_MS).then(
        () => true,
        (error: unknown) => (isRefusal(error) ? false : Promise.reject(error)),
      );
      known = granted;
      return granted;
    },
  };
}

export function macosGrants(run: RunProgram): Record<Permission, Grant> {
  return {
    screenRecording,
    camera: captureDevice("Camera", "AVMediaTypeVideo"),
    microphone: captureDevice("Microphone", "AVMediaTypeAudio"),
    speechRecognition,
    appleScript: automation(run),
    accessibility,
    notifications,
  };
}
