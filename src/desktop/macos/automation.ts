// The Automation permission. Asking blocks on its prompt, and even reading can block for good, so children do both in our name.
import { CoreServices } from "../../ffi/frameworks/core-services.ts";
import { Foundation } from "../../ffi/frameworks/foundation.ts";
import { nsString, withPool } from "../../ffi/objc/objects.ts";
import { ToolFailure } from "../tool.ts";
import type { RunProgram } from "./programs.ts";

const { errAEEventNotPermitted, errAEEventWouldRequireUserConsent, typeWildCard } = CoreServices;
/** Automation is granted for each target, and can be read only for one that runs. Finder always does. */
const FINDER = "com.apple.finder";
const READ_TIMEOUT_MS = 2000;
const ANSWER_TIMEOUT_MS = 300_000;

/** The child's work. Zero means granted. */
export function finderStatus(): number {
  const { NSAppleEventDescriptor } = Foundation;
  return withPool(() => {
    const finder = NSAppleEventDescriptor["+descriptorWithBundleIdentifier:"](nsString(FINDER));
    const target = NSAppleEventDescriptor["-aeDesc"](finder);
    return CoreServices.AEDeterminePermissionToAutomateTarget(target, typeWildCard, typeWildCard, false);
  });
}

/** Both children name the status in brackets. */
function isRefusal(error: unknown): boolean {
  const refusals = [errAEEventNotPermitted, errAEEventWouldRequireUserConsent];
  return error instanceof ToolFailure && refusals.some((status) => error.stderr.includes(`(${status})`));
}

/** Undefined if macOS does not tell in time. */
export function readAutomation(run: RunProgram): Promise<boolean | undefined> {
  return run("self", ["automation-child"], new AbortController().signal, READ_TIMEOUT_MS).then(
    () => true,
    (error: unknown) => (isRefusal(error) ? false : undefined),
  );
}

export function askForAutomation(run: RunProgram, signal: AbortSignal): Promise<boolean> {
  return run("osascript", ["-e", `tell application id "${FINDER}" to count windows`], signal, ANSWER_TIMEOUT_MS).then(
    () => true,
    (error: unknown) => (isRefusal(error) ? false : Promise.reject(error)),
  );
}
