import { BUNDLE_MARK } from "../src/api/app-bundle.ts";
import { Failure } from "../src/base/failure.ts";
import { VERSION } from "../src/base/version.ts";
import type { Environment } from "../src/state/profile.ts";

type Value = string | boolean | string[] | { [key: string]: Value };

export const DEFAULT_BUNDLE_ID = "ai.openclaw.mac";

const forCommands = (ability: string): string => `Commands that your agent runs can ${ability}.`;
const CALENDARS = forCommands("read and change your calendars");
const REMINDERS = forCommands("read and change your reminders");
/** macOS shows these in its permission prompts, and ends a process that asks without one. */
const USAGE = {
  NSCameraUsageDescription: "Your agent can take photos and clips while the camera is switched on in OpenClaw.",
  NSMicrophoneUsageDescription: "Your agent can record sound with a camera clip.",
  NSSpeechRecognitionUsageDescription: forCommands("turn speech into text"),
  NSAppleEventsUsageDescription: forCommands("control other apps"),
  NSContactsUsageDescription: forCommands("read and change your contacts"),
  // macOS 13 reads the plain keys, and later versions those that name the access.
  NSCalendarsUsageDescription: CALENDARS,
  NSCalendarsFullAccessUsageDescription: CALENDARS,
  NSCalendarsWriteOnlyAccessUsageDescription: forCommands("add events to your calendars"),
  NSRemindersUsageDescription: REMINDERS,
  NSRemindersFullAccessUsageDescription: REMINDERS,
  NSPhotoLibraryUsageDescription: forCommands("read and change your photo library"),
  NSPhotoLibraryAddUsageDescription: forCommands("add to your photo library"),
  NSDesktopFolderUsageDescription: forCommands("use the files on your Desktop"),
  NSDocumentsFolderUsageDescription: forCommands("use the files in your Documents folder"),
  NSDownloadsFolderUsageDescription: forCommands("use the files in your Downloads folder"),
  NSFileProviderDomainUsageDescription: forCommands("use the files in your cloud storage"),
  NSNetworkVolumesUsageDescription: forCommands("use the files on network volumes"),
  NSRemovableVolumesUsageDescription: forCommands("use the files on removable volumes"),
  NSLocalNetworkUsageDescription:
    "OpenClaw finds your Gateway on the local network and connects to it. Commands that your agent runs can use that network too.",
};

function xml(value: Value, indent = ""): string {
  if (typeof value === "boolean") return `<${value}/>`;
  if (typeof value === "string") return `<string>${Bun.escapeHTML(value)}</string>`;
  const inner = `${indent}\t`;
  if (Array.isArray(value))
    return `<array>\n${value.map((item) => `${inner}${xml(item)}\n`).join("")}${indent}</array>`;
  const entries = Object.entries(value).map(
    ([key, item]) => `${inner}<key>${key}</key>\n${inner}${xml(item, inner)}\n`,
  );
  return `<dict>\n${entries.join("")}${indent}</dict>`;
}

function variable(env: Environment, name: string, shape: RegExp, example: string): string {
  const value = env[name]?.trim() || example;
  if (!shape.test(value)) throw new Failure("usage", `${name} is "${value}", but must look like "${example}".`);
  return value;
}

export function bundleId(env: Environment): string {
  return variable(env, "BUNDLE_ID", /^[a-z0-9-]+(\.[a-z0-9-]+)+$/i, DEFAULT_BUNDLE_ID);
}

export function infoPlist(env: Environment, commit: string): string {
  const info = {
    CFBundleIdentifier: bundleId(env),
    CFBundleShortVersionString: variable(env, "APP_VERSION", /^\d[\w.+-]*$/, VERSION),
    CFBundleVersion: variable(env, "APP_BUILD", /^\d+(\.\d+){0,2}$/, VERSION.replace(/[-+].*/, "")),
    CFBundleName: "OpenClaw",
    CFBundleExecutable: "OpenClaw",
    CFBundleIconFile: "OpenClaw",
    CFBundlePackageType: "APPL",
    CFBundleInfoDictionaryVersion: "6.0",
    LSMinimumSystemVersion: "13.0",
    LSUIElement: true,
    NSHighResolutionCapable: true,
    // A Gateway may serve the canvas over plain HTTP. Only web views are exempt.
    NSAppTransportSecurity: { NSAllowsArbitraryLoadsInWebContent: true },
    ...USAGE,
    ...BUNDLE_MARK,
    NSBonjourServices: ["_openclaw-gw._tcp"],
    OpenClawBuildTimestamp: new Date().toISOString().replace(/\.\d+/, ""),
    OpenClawGitCommit: commit,
  };
  return `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
${xml(info)}
</plist>
`;
}
