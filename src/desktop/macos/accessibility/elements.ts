import { setImmediate as nextTurn } from "node:timers/promises";
import { codeOf, Failure } from "../../../base/failure.ts";
import { ApplicationServices as AX } from "../../../ffi/frameworks/application-services.ts";
import { Foundation } from "../../../ffi/frameworks/foundation.ts";
import { nsString, release, retain, withPool } from "../../../ffi/objc/objects.ts";
import type { Id } from "../../../ffi/objc/types.ts";
import { unlessAborted } from "../../../process/timer.ts";
import type { ElementHandle, Elements, UiElement } from "../../desktop.ts";
import { askForElements, elementOf, windowElements } from "./accessibility.ts";
import { childrenOf, describe, elementGone, notTrusted, succeeded } from "./element-attributes.ts";

const { NSNumber } = Foundation;
/** A message holds our thread. A browser may need this long to build a page's tree. */
const ANSWER_TIMEOUT_SECONDS = 1;
/** Electron begins 2 s after it was last asked. */
const ELECTRON_DELAY_MS = 2500;

function refusal(why: string): Failure {
  return new Failure("element_unsupported", why);
}

function set(element: Id, name: string, value: Id, what: string): void {
  const settable = new Uint8Array(1);
  // Many apps report success for an attribute that they never change.
  const isSet =
    succeeded(AX.AXUIElementIsAttributeSettable(element, nsString(name), settable)) &&
    settable[0] !== 0 &&
    succeeded(AX.AXUIElementSetAttributeValue(element, nsString(name), value));
  if (!isSet) throw refusal(`That element does not take ${what}.`);
}

function setValue(element: Id, value: string): void {
  const isNumeric = describe(element).facts.role === "slider";
  if (isNumeric && !(value.trim() && Number.isFinite(Number(value)))) throw refusal("That element takes a number.");
  set(element, "AXValue", isNumeric ? NSNumber["+numberWithDouble:"](Number(value)) : nsString(value), "that value");
}

/** Disposing of it releases every handle. */
export function macosElements(electronDelayMs = ELECTRON_DELAY_MS): Elements & Disposable {
  const held = new Map<ElementHandle, Id>();
  let lastHandle = 0;
  /** By pid, the Electron apps that we have asked. Each settles when its elements should be there. */
  const asked = new Map<number, Promise<void>>();

  function hold(element: Id): ElementHandle {
    AX.AXUIElementSetMessagingTimeout(element, ANSWER_TIMEOUT_SECONDS);
    held.set(++lastHandle, retain(element));
    return lastHandle;
  }

  function drop(handles: ElementHandle[]): void {
    for (const handle of handles) {
      const element = held.get(handle);
      if (element !== undefined) withPool(() => release(element));
      held.delete(handle);
    }
  }

  /** Each use has a turn of the event loop to itself, so that a big tree stalls no socket. */
  async function use<T>(
    handle: ElementHandle,
    signal: AbortSignal,
    work: (element: Id) => T extends Promise<unknown> ? never : T,
  ): Promise<T> {
    await nextTurn();
    signal.throwIfAborted();
    const element = held.get(handle);
    if (element === undefined) throw elementGone();
    return withPool<T>(() => work(element));
  }

  async function read(handle: ElementHandle, signal: AbortSignal): Promise<UiElement> {
    return { handle, ...(await use(handle, signal, describe)).facts };
  }

  return {
    read,
    async root(window, signal) {
      signal.throwIfAborted();
      const { pid } = window;
      if (!AX.AXIsProcessTrusted()) throw notTrusted();
      if (pid !== process.pid && !asked.has(pid) && withPool(() => askForElements(pid)))
        asked.set(pid, Bun.sleep(electronDelayMs));
      await unlessAborted(asked.get(pid) ?? Promise.resolve(), signal);
      const handle = withPool(() => {
        const element = pid === process.pid ? undefined : elementOf(window, windowElements(pid));
        if (element !== undefined) return hold(element);
        const causes = "It may have closed, be on another Space or look just like another, or its app may hang.";
        throw new Failure("accessibility_unavailable", `That window's elements cannot be read. ${causes}`);
      });
      return read(handle, signal).catch((error: unknown) => {
        drop([handle]);
        throw error;
      });
    },
    async children(parent, limit, signal) {
      const { handles, more } = await use(parent, signal, (element) => {
        const { children, more } = childrenOf(element, limit);
        return { handles: children.map(hold), more };
      });
      const children: UiElement[] = [];
      try {
        for (const handle of handles) {
          const child = await use(handle, signal, describe).catch((error: unknown) => {
            if (codeOf(error) !== "element_stale") throw error;
          });
          if (child && !child.hidden) children.push({ handle, ...child.facts });
          else drop([handle]);
        }
      } catch (error) {
        drop(handles);
        throw error;
      }
      return { children, more };
    },
    setValue: (handle, value, signal) => use(handle, signal, (element) => setValue(element, value)),
    press: (handle, signal) =>
      use(handle, signal, (element) => {
        if (!succeeded(AX.AXUIElementPerformAction(element, nsString("AXPress"))))
          throw refusal("That element cannot be pressed.");
      }),
    focus: (handle, signal) =>
      use(handle, signal, (element) => set(element, "AXFocused", NSNumber["+numberWithBool:"](true), "the focus")),
    release: async (handles) => drop(handles),
    [Symbol.dispose]: () => drop([...held.keys()]),
  };
}
