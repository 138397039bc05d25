import { CoreGraphics } from "../../../ffi/frameworks/core-graphics.ts";
import { Foundation } from "../../../ffi/frameworks/foundation.ts";
import { nsString, pooled, withPool } from "../../../ffi/objc/objects.ts";
import { NIL } from "../../../ffi/objc/types.ts";
import type { LockState, Screen } from "../../desktop.ts";
import { systemChanges } from "../system-changes.ts";

function readLock(): LockState {
  const session = pooled(CoreGraphics.CGSessionCopyCurrentDictionary());
  if (session === NIL) return "unknown";
  const isSet = (key: string): boolean => {
    const value = Foundation.NSDictionary["-objectForKey:"](session, nsString(key));
    return value !== NIL && Foundation.NSNumber["-boolValue"](value);
  };
  if (!isSet("kCGSessionLoginDoneKey")) return "unknown";
  // Off the console, another user has the screen.
  return isSet("CGSSessionScreenIsLocked") || !isSet("kCGSSessionOnConsoleKey") ? "locked" : "unlocked";
}

export function screenLock(): Pick<Screen, "lockState" | "watchLock"> {
  const watch = systemChanges({
    distributed: ["com.apple.screenIsLocked", "com.apple.screenIsUnlocked"],
    workspace: ["NSWorkspaceSessionDidBecomeActiveNotification", "NSWorkspaceSessionDidResignActiveNotification"],
  });
  return {
    lockState: async () => withPool(readLock),
    watchLock(changed) {
      let told = withPool(readLock);
      return watch(() => {
        const state = withPool(readLock);
        if (state === told) return;
        told = state;
        changed(state);
      });
    },
  };
}
