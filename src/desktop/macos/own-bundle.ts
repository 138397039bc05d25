import { basename } from "node:path";
import { Foundation } from "../../ffi/frameworks/foundation.ts";
import { nsString, textOf, withPool } from "../../ffi/objc/objects.ts";

const { NSBundle } = Foundation;

/** A string from our Info.plist, or empty. */
export function infoString(key: string): string {
  return withPool(() => textOf(NSBundle["-objectForInfoDictionaryKey:"](NSBundle["+mainBundle"](), nsString(key))));
}

/** Whether we are an app bundle's own executable. The CLI lies in the same bundle, and is not. */
export function isBundledApp(): boolean {
  return (
    withPool(() => textOf(NSBundle["-bundlePath"](NSBundle["+mainBundle"]()))).endsWith(".app") &&
    infoString("CFBundleIdentifier") !== "" &&
    infoString("CFBundleExecutable") === basename(process.execPath)
  );
}
