import type { Table } from "../objc/table.ts";
import { AppKit } from "./appkit.ts";
import { ApplicationServices } from "./application-services.ts";
import { AVFoundation } from "./avfoundation.ts";
import { Carbon } from "./carbon.ts";
import { CoreFoundation } from "./core-foundation.ts";
import { CoreGraphics } from "./core-graphics.ts";
import { CoreMedia } from "./core-media.ts";
import { CoreServices } from "./core-services.ts";
import { CoreVideo } from "./core-video.ts";
import { Foundation } from "./foundation.ts";
import { IOKit } from "./iokit.ts";
import { LocalAuthentication } from "./local-authentication.ts";
import { ObjC } from "./objc.ts";
import { ScreenCaptureKit } from "./screen-capture-kit.ts";
import { Security } from "./security.ts";
import { Speech } from "./speech.ts";
import { System } from "./system.ts";
import { UserNotifications } from "./user-notifications.ts";
import { WebKit } from "./webkit.ts";

/** For the checks against the SDK and against the running system. */
export const FRAMEWORKS: readonly { framework: string; table: Table }[] = [
  Carbon,
  CoreServices,
  ApplicationServices,
  CoreGraphics,
  UserNotifications,
  Speech,
  AVFoundation,
  AppKit,
  CoreFoundation,
  CoreMedia,
  CoreVideo,
  IOKit,
  Foundation,
  LocalAuthentication,
  ObjC,
  ScreenCaptureKit,
  Security,
  System,
  WebKit,
];
