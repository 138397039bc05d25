import { Failure } from "../src/base/failure.ts";
import { VERSION } from "../src/base/version.ts";
import type { Environment } from "../src/state/profile.ts";

type Value = string | boolean | { [key: string]: Value };

export const DEFAULT_BUNDLE_ID = "ai.openclaw.mac";

const REMINDERS = "Commands that your agent runs can read and change your reminders.";
/** macOS shows these in its permission prompts, and ends a process that asks without one. */
const USAGE = {
  NSCameraUsageDescription: "Your agent can take photos and clips while the camera is switched on in OpenClaw.",
  NSMicrophoneUsageDescription: "Your agent can record sound with a camera clip.",
  NSSpeechRecognitionUsageDescription: "Commands that your agent runs can turn speech into text.",
  NSAppleEventsUsageDescription: "Commands that your agent runs can control other apps.",
  NSRemindersUsageDescription: REMINDERS,
  NSRemindersFullAccessUsageDescription: REMINDERS,
  NSLocalNetworkUsageDescription: "OpenClaw finds your Gateway on the local network and connects to it.",
};

function xml(value: Value, indent = ""): string {
  if (typeof value === "boolean") return `<${value}/>`;
  if (typeof value === "string") return `<string>${Bun.escapeHTML(value)}</string>`;
  const inner = `${indent}\t`;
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

export function infoPlist(env: Environment, commit: string): string {
  const info = {
    CFBundleIdentifier: variable(env, "BUNDLE_ID", /^[a-z0-9-]+(\.[a-z0-9-]+)+$/i, DEFAULT_BUNDLE_ID),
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
