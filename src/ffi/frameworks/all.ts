import type { Table } from "../objc/table.ts";
import { AppKit } from "./appkit.ts";
import { ApplicationServices } from "./application-services.ts";
import { AVFoundation } from "./avfoundation.ts";
import { Carbon } from "./carbon.ts";
import { CoreGraphics } from "./core-graphics.ts";
import { CoreServices } from "./core-services.ts";
import { Foundation } from "./foundation.ts";
import { ObjC } from "./objc.ts";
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
  Foundation,
  ObjC,
  Security,
  System,
  WebKit,
];
