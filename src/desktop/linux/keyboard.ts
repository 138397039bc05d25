import { Failure } from "../../base/failure.ts";
import type { Key } from "../keys.ts";
import { bytes, type Connection, fake, pair } from "./x11/connection.ts";
import { Keymap } from "./x11/keymap.ts";
import { KEYSYMS, keysymOfKey, keysymsOfText } from "./x11/keysyms.ts";

const XKB_USE_EXTENSION = 0;
const XKB_GET_STATE = 4;
const XKB_LATCH_LOCK_STATE = 5;
const XKB_CORE_KEYBOARD = 0x100;
const CAPS_LOCK_MASK = 2;

/** Presses keys on one connection. One call at a time. */
export class Keyboard {
  readonly #keymap: Keymap;
  /** For each keysym that is down, the keycodes pressed for it. */
  readonly #held = new Map<number, number[]>();

  constructor(readonly x: Connection) {
    this.#keymap = new Keymap(x);
  }

  async key(key: Key, down: boolean): Promise<void> {
    const keysym = keysymOfKey(key);
    if (keysym === undefined) {
      if (down) throw new Failure("unsupported_key", "X11 has no Fn key. Name the key that it would give.");
    } else if (!down) await this.#release(keysym);
    else if (typeof key === "string") await this.#press(keysym);
    else await this.#inFirstLayout(0, () => this.#press(keysym));
  }

  async type(text: string): Promise<void> {
    const keysyms = keysymsOfText(text);
    await this.#inFirstLayout(CAPS_LOCK_MASK, async () => {
      for (const keysym of keysyms) {
        await this.#press(keysym);
        await this.#release(keysym);
      }
    });
  }

  get hasChangedLayout(): boolean {
    return this.#keymap.hasLoans;
  }

  async restoreLayout(): Promise<void> {
    if (this.hasChangedLayout) await this.#keymap.giveBack(this.#heldKeycodes());
  }

  #heldKeycodes(): number[] {
    return [...this.#held.values()].flat();
  }

  async #press(keysym: number): Promise<void> {
    const { keycode, shifted } = await this.#keymap.strokeFor(keysym, this.#heldKeycodes());
    const keycodes = [keycode];
    if (shifted && !this.#held.has(KEYSYMS.shift))
      keycodes.unshift((await this.#keymap.strokeFor(KEYSYMS.shift, keycodes)).keycode);
    this.#held.set(keysym, keycodes);
    for (const pressed of keycodes) await fake(this.x, "keyDown", pressed);
  }

  async #release(keysym: number): Promise<void> {
    // A key pressed before a reconnection is still down on the server.
    const keycodes = this.#held.get(keysym) ?? [(await this.#keymap.strokeFor(keysym, this.#heldKeycodes())).keycode];
    this.#held.delete(keysym);
    for (const keycode of keycodes.toReversed()) await fake(this.x, "keyUp", keycode);
  }

  /** Also lifts the locks in `mask`. Each key event carries the state with it, so it can be put back at once. */
  async #inFirstLayout(mask: number, work: () => Promise<void>): Promise<void> {
    const xkb = await this.x.extension("XKEYBOARD");
    const [, state] = await Promise.all([
      this.x.ask(xkb, XKB_USE_EXTENSION, [pair(1, 0)]),
      this.x.ask(xkb, XKB_GET_STATE, [XKB_CORE_KEYBOARD]),
    ]);
    const [locks, layout] = [state.readUInt8(11) & mask, state.readUInt8(13)];
    if (locks === 0 && layout === 0) return work();
    const lock = (modifiers: number, group: number): Promise<void> =>
      this.x.tell(xkb, XKB_LATCH_LOCK_STATE, [pair(XKB_CORE_KEYBOARD, bytes(mask, modifiers)), bytes(1, group), 0]);
    await lock(0, 0);
    try {
      await work();
    } finally {
      await lock(locks, layout);
    }
  }
}
