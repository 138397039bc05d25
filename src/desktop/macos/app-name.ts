import { AppKit } from "../../ffi/frameworks/appkit.ts";
import { Foundation } from "../../ffi/frameworks/foundation.ts";
import { itemsOf, textOf, withPool } from "../../ffi/objc/objects.ts";
import { NIL } from "../../ffi/objc/types.ts";

const { NSRunningApplication, NSWorkspace } = AppKit;

/** The name and place of the application with this process id, whether or not it is in the Dock. */
export function describeApplication(pid: number): string | undefined {
  return withPool(() => {
    const running = itemsOf(NSWorkspace["-runningApplications"](NSWorkspace["+sharedWorkspace"]()));
    const app = running.find((candidate) => NSRunningApplication["-processIdentifier"](candidate) === pid);
    if (!app) return undefined;
    const name = textOf(NSRunningApplication["-localizedName"](app));
    const bundle = NSRunningApplication["-bundleURL"](app);
    return bundle === NIL ? name : `${name} at ${textOf(Foundation.NSURL["-path"](bundle))}`;
  });
}
