// How each permission is read and asked for.
import { ApplicationServices } from "../../ffi/frameworks/application-services.ts";
import { AVFoundation } from "../../ffi/frameworks/avfoundation.ts";
import { CoreGraphics } from "../../ffi/frameworks/core-graphics.ts";
import { Foundation } from "../../ffi/frameworks/foundation.ts";
import { Speech } from "../../ffi/frameworks/speech.ts";
import { nsDictionary, withPool } from "../../ffi/objc/objects.ts";
import type { Permission } from "../desktop.ts";
import { askForAutomation, readAutomation } from "./automation.ts";
import { completion } from "./completion.ts";
import { authorizeNotifications } from "./notifications.ts";
import { isBundledApp } from "./own-bundle.ts";
import type { RunProgram } from "./programs.ts";

const PRIVACY = "com.apple.preference.security?Privacy_";

export interface Grant {
  /** Its place in System Settings. */
  pane: string;
  /** The Info.plist key without which asking ends the process. */
  usage?: string;
  /** Fetches what `read` cannot wait for. */
  learn?(): Promise<void>;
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

function automation(run: RunProgram): Grant {
  let known: boolean | undefined;
  // Only once: each reading costs a process.
  let reading: Promise<boolean | undefined> | undefined;
  return {
    pane: `${PRIVACY}Automation`,
    usage: "NSAppleEventsUsageDescription",
    async learn() {
      if (!reading && isBundledApp()) reading = readAutomation(run);
      const granted = await reading;
      known ??= granted;
    },
    read: () => known,
    ask: async (signal) => (known = await askForAutomation(run, signal)),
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
