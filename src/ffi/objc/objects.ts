// Ownership and conversions. What a method returns lives until its pool drains, unless its name starts with alloc, new or
// copy, or a function's has Create or Copy in it: those are ours to release.
import { Foundation } from "../frameworks/foundation.ts";
import { runtime } from "./runtime.ts";
import { type Id, NIL } from "./types.ts";

const { NSArray, NSAutoreleasePool, NSData, NSDictionary, NSError, NSObject, NSString, NSURL } = Foundation;

/** Every native call belongs inside one. A pool is its thread's, so `work` cannot be async. */
export function withPool<T>(work: () => T extends Promise<unknown> ? never : T): T {
  const pool = NSAutoreleasePool["+new"]();
  try {
    return work();
  } finally {
    NSAutoreleasePool["-drain"](pool);
  }
}

/** Hands an object that is ours to the current pool. Core Foundation's objects too. */
export function pooled(object: Id): Id {
  return object === NIL ? NIL : NSObject["-autorelease"](object);
}

/** Keeps an object beyond its pool, until `release`. */
export function retain(object: Id): Id {
  return NSObject["-retain"](object);
}

export function release(object: Id): void {
  if (object !== NIL) NSObject["-release"](object);
}

export function isKindOf(object: Id, kind: { readonly class: Id }): boolean {
  return object !== NIL && NSObject["-isKindOfClass:"](object, kind.class);
}

export function utf16Of(text: string): Uint16Array {
  return Uint16Array.from({ length: text.length }, (_, at) => text.charCodeAt(at));
}

/** By length, so that a NUL cannot hide the rest of the text. */
export function nsString(text: string): Id {
  return NSString["+stringWithCharacters:length:"](utf16Of(text.toWellFormed()), text.length);
}

/** Empty for nil. */
export function textOf(string: Id): string {
  return string === NIL ? "" : NSString["-UTF8String"](string);
}

/** Our sentence, followed by the system's if there is an NSError. */
export function withReason(sentence: string, error: Id = NIL): string {
  return error === NIL ? sentence : `${sentence} ${textOf(NSError["-localizedDescription"](error))}`;
}

export function fileUrl(path: string): Id {
  return NSURL["+fileURLWithPath:isDirectory:"](nsString(path), false);
}

export function nsArray(items: readonly Id[]): Id {
  return NSArray["+arrayWithObjects:count:"](BigUint64Array.from(items), items.length);
}

/** Empty for nil. */
export function itemsOf(array: Id): Id[] {
  const length = array === NIL ? 0 : NSArray["-count"](array);
  return Array.from({ length }, (_, at) => NSArray["-objectAtIndex:"](array, at));
}

export function nsDictionary(entries: readonly (readonly [key: Id, value: Id])[]): Id {
  const [keys, values] = [
    BigUint64Array.from(entries, ([key]) => key),
    BigUint64Array.from(entries, ([, value]) => value),
  ];
  return NSDictionary["+dictionaryWithObjects:forKeys:count:"](values, keys, entries.length);
}

export function nsData(bytes: Uint8Array): Id {
  return NSData["+dataWithBytes:length:"](bytes, bytes.length);
}

export function bytesOf(data: Id): Uint8Array {
  const bytes = new Uint8Array(NSData["-length"](data));
  NSData["-getBytes:length:"](data, bytes, bytes.length);
  return bytes;
}

/** A copy of memory that native code owns. */
export function bytesAt(address: bigint, length: number): Uint8Array {
  return bytesOf(NSData["+dataWithBytes:length:"](address, length));
}

/** A target and its action, for a control, a timer or an observer. It is never released. See `BlockType` for `foreignThread`. */
export function actionTarget(
  run: (sender: Id) => void,
  { foreignThread = false } = {},
): { target: Id; action: string } {
  const method = { framework: "", owner: "", name: "-perform:", signature: [["id"], "void"] } as const;
  return {
    target: runtime().implement([{ ...method, run: (sender) => run(sender as Id) }], foreignThread),
    action: "perform:",
  };
}
