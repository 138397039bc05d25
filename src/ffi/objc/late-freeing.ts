import { ObjC } from "../frameworks/objc.ts";
import { nativeCallback, nativeFunction } from "./abi.ts";
import type { Id } from "./types.ts";

const changed = new WeakSet<object>();

/**
 * Lets a handler that is called from another thread read the object of this class that it is given, though not retain it.
 * Such a handler waits in our thread's queue while its caller lets go of the object. So `dealloc` is made to wait there
 * too, behind it.
 */
export function freeAfterHandlers(kind: { readonly class: Id }): void {
  if (changed.has(kind)) return;
  const original = ObjC.class_getMethodImplementation(kind.class, "dealloc");
  const types = ["id", "ptr"] as const;
  let free: ((args: readonly unknown[]) => unknown) | undefined;
  const late = (...args: unknown[]): void => {
    free ??= nativeFunction(original, types, "void");
    free(args);
  };
  ObjC.class_replaceMethod(kind.class, "dealloc", nativeCallback(types, "void", late, true), "v@:");
  changed.add(kind);
}
