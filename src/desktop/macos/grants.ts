// How each permission is read and asked for.

import { ApplicationServices } from "../../ffi/frameworks/application-services.ts";
import { AVFoundation } from "../../ffi/frameworks/avfoundation.ts";
import { CoreGraphics } from "../../ffi/frameworks/core-graphics.ts";
import { Foundation } from "../../ffi/frameworks/foundation.ts";
import { Speech } from "../../ffi/frameworks/speech.ts";
import { nsDictionary, withPool } from "../../ffi/objc/objects.ts";
import { settlesWithin } from "../../process/timer.ts";
import type { Permission } from "../desktop.ts";
import { askForAutomation, readAutomation } from "./automation.ts";
import { completion } from "./completion.ts";
import { authorizeNotifications, readNotifications } from "./notifications.ts";
import { isBundledApp } from "./own-bundle.ts";
import type { RunProgram } from "./programs.ts";

const PRIVACY = "com.apple.preference.security?Privacy_";
const READ_TIMEOUT_MS = 2000;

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

function notifications(): Grant {
  let known: boolean | undefined;
  // Shared until it is answered, so that a service which hangs delays only one check.
  let reading: Promise<boolean> | undefined;
  const readAfresh = async (): Promise<void> => {
    known = await readNotifications();
    reading = undefined;
  };
  return {
    pane: "com.apple.Notifications-Settings.extension",
    async learn() {
      if (isBundledApp()) reading ??= settlesWithin(readAfresh(), READ_TIMEOUT_MS);
      await reading;
    },
    read: () => isBundledApp() && known,
    ask: authorizeNotifications,
  };
}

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
    notifications: notifications(),
  };
}
