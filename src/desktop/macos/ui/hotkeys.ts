// Carbon's hot keys are still the only ones that need no permission.
import { Failure } from "../../../base/failure.ts";
import { Carbon } from "../../../ffi/frameworks/carbon.ts";
import { nativeCallback } from "../../../ffi/objc/abi.ts";
import { HOTKEYS, type Hotkey } from "../../desktop.ts";
import { findStroke } from "../keyboard.ts";
import type { Emit } from "./events.ts";
import { lazily } from "./views.ts";

const KEYS = Object.keys(HOTKEYS) as Hotkey[];
const USUAL_CODES: Record<Hotkey, number> = { pause: Carbon.kVK_ANSI_P, answer: Carbon.kVK_ANSI_A };
const CHORD = Carbon.controlKey | Carbon.optionKey | Carbon.shiftKey;
/** "OClw", as the first half of an EventHotKeyID. */
const SIGNATURE = 0x4f436c77n;

export function hotkeyJobs(emit: Emit) {
  const registered = new Map<Hotkey, bigint[]>();
  const onPress = (_next: unknown, event: unknown): number => {
    const id = new Uint32Array(2);
    const { kEventParamDirectObject: name, typeEventHotKeyID: type } = Carbon;
    const status = Carbon.GetEventParameter(event as bigint, name, type, 0n, id.byteLength, 0n, id);
    const key = KEYS[id[1] ?? -1];
    if (status === 0 && key) emit("hotkey", { key });
    return status;
  };
  const target = lazily(() => {
    const dispatcher = Carbon.GetEventDispatcherTarget();
    const handler = nativeCallback(["ptr", "ptr", "ptr"], "i32", onPress, false);
    const kinds = Uint32Array.of(Carbon.kEventClassKeyboard, Carbon.kEventHotKeyPressed);
    check(Carbon.InstallEventHandler(dispatcher, handler, 1, kinds, 0n, 0n));
    return dispatcher;
  });

  return {
    registerHotkey(key: Hotkey): void {
      const code = findStroke(HOTKEYS[key], true)?.code ?? USUAL_CODES[key];
      const id = SIGNATURE | (BigInt(KEYS.indexOf(key)) << 32n);
      // The modifiers must match exactly, and an agent may be holding Command.
      for (const modifiers of [CHORD, CHORD | Carbon.cmdKey]) {
        const reference = new BigUint64Array(1);
        check(Carbon.RegisterEventHotKey(code, modifiers, id, target(), 0, reference));
        registered.getOrInsert(key, []).push(...reference);
      }
    },

    unregisterHotkey(key: Hotkey): void {
      for (const reference of registered.get(key) ?? []) Carbon.UnregisterEventHotKey(reference);
      registered.delete(key);
    },
  };
}

function check(status: number): void {
  if (status !== 0) throw new Failure("operation_failed", `macOS refused it (${status}).`);
}
