import { AppKit } from "../../ffi/frameworks/appkit.ts";
import { Foundation } from "../../ffi/frameworks/foundation.ts";
import { actionTarget, nsString, withPool } from "../../ffi/objc/objects.ts";
import { type Id, NIL } from "../../ffi/objc/types.ts";

const { NSDistributedNotificationCenter, NSNotificationCenter, NSNotificationSuspensionBehavior } = Foundation;
const { NSWorkspace } = AppKit;
/** macOS announces some changes a moment before they can be read. */
const SETTLE_MS = 500;

interface Names {
  distributed: string[];
  workspace: Extract<keyof typeof AppKit, `NSWorkspace${string}Notification`>[];
}

/** Makes a `watch` that calls back at each of these notifications, and once more when they have settled. */
export function systemChanges({ distributed, workspace }: Names): (changed: () => void) => () => void {
  const listeners = new Set<() => void>();
  let observer: ReturnType<typeof actionTarget> | undefined;
  let settling: Timer | undefined;
  const tell = (): void => {
    for (const listener of listeners) listener();
  };
  const heard = (): void => {
    clearTimeout(settling);
    settling = setTimeout(tell, SETTLE_MS).unref();
    tell();
  };
  const centers = (): [system: Id, session: Id] => [
    NSDistributedNotificationCenter["+defaultCenter"](),
    NSWorkspace["-notificationCenter"](NSWorkspace["+sharedWorkspace"]()),
  ];

  function start(): void {
    // Both centres deliver on the main thread.
    observer ??= actionTarget(heard, { foreignThread: true });
    const { target, action } = observer;
    const [system, session] = centers();
    // Otherwise they are held back while our app is not the active one, which it seldom is.
    const { DeliverImmediately } = NSNotificationSuspensionBehavior;
    const observe = NSDistributedNotificationCenter["-addObserver:selector:name:object:suspensionBehavior:"];
    for (const name of distributed) observe(system, target, action, nsString(name), NIL, DeliverImmediately);
    for (const name of workspace)
      NSNotificationCenter["-addObserver:selector:name:object:"](session, target, action, AppKit[name], NIL);
  }

  function stop(): void {
    clearTimeout(settling);
    for (const center of centers())
      NSNotificationCenter["-removeObserver:name:object:"](center, observer?.target ?? NIL, NIL, NIL);
  }

  return (changed) => {
    const listener = (): void => changed();
    if (listeners.size === 0) withPool(start);
    listeners.add(listener);
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) withPool(stop);
    };
  };
}
