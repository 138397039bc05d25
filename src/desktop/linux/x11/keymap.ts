import { Failure } from "../../../base/failure.ts";
import { bytes, type Connection, wordsOf } from "./connection.ts";
import { activeWindow, catchesUp } from "./windows.ts";

const CHANGE_KEYBOARD_MAPPING = 100;
const GET_KEYBOARD_MAPPING = 101;
const GET_MODIFIER_MAPPING = 119;
const NO_SYMBOL = 0;
/** The lowest keycode means "no key" to some toolkits. */
const FIRST_USABLE_KEYCODE = 9;

export interface Stroke {
  keycode: number;
  shifted: boolean;
}

/**
 * Finds the key for a keysym in the first layout, and borrows an unused keycode for one that has no key.
 * A program looks a key up only when it reads the event, so a loan lasts until those typed at have caught up.
 */
export class Keymap {
  /** Keycode to keysym. */
  readonly #loans = new Map<number, number>();
  readonly #readers = new Set<number>();

  constructor(readonly x: Connection) {}

  get hasLoans(): boolean {
    return this.#loans.size > 0;
  }

  /** `held` are keycodes that are down, whose loans must last. */
  async strokeFor(keysym: number, held: number[]): Promise<Stroke> {
    const stroke = (await this.#find(keysym)) ?? (await this.#borrow(keysym, held));
    if (this.#loans.has(stroke.keycode)) this.#readers.add(await activeWindow(this.x));
    return stroke;
  }

  /** False, with the loans kept, if a program hangs. */
  async giveBack(held: number[]): Promise<boolean> {
    for (const window of this.#readers) {
      if (!(await catchesUp(this.x, window))) return false;
      this.#readers.delete(window);
    }
    const rows = await keyRows(this.x);
    for (const [keycode, keysym] of this.#loans) {
      if (held.includes(keycode)) continue;
      // A layout loaded since then has taken the keycode back.
      if (rows.get(keycode)?.[0] === keysym) await this.#assign(keycode, NO_SYMBOL);
      this.#loans.delete(keycode);
    }
    return true;
  }

  async #find(keysym: number): Promise<Stroke | undefined> {
    const rows = await keyRows(this.x);
    for (const level of [0, 1]) {
      for (const [keycode, row] of rows) if (row[level] === keysym) return { keycode, shifted: level === 1 };
    }
    return undefined;
  }

  async #borrow(keysym: number, held: number[]): Promise<Stroke> {
    let keycode = await this.#unusedKeycode();
    if (!keycode) {
      if (!(await this.giveBack(held)))
        throw new Failure("input_stalled", "The focused program is not reading its input. Try again once it responds.");
      keycode = await this.#unusedKeycode();
    }
    if (!keycode) throw new Failure("no_spare_key", "The keyboard layout lacks this character and has no unused key.");
    await this.#assign(keycode, keysym);
    this.#loans.set(keycode, keysym);
    return { keycode, shifted: false };
  }

  async #unusedKeycode(): Promise<number | undefined> {
    const modifiers = (await this.x.ask(GET_MODIFIER_MAPPING, 0)).subarray(32);
    return [...(await keyRows(this.x))].findLast(
      ([keycode, row]) => keycode >= FIRST_USABLE_KEYCODE && !row.some(Boolean) && !modifiers.includes(keycode),
    )?.[0];
  }

  /** At both levels: alone, a capital would be taken for a letter key and typed in lower case. */
  #assign(keycode: number, keysym: number): Promise<void> {
    return this.x.tell(CHANGE_KEYBOARD_MAPPING, 1, [bytes(keycode, 2), keysym, keysym]);
  }
}

/** The keysyms of each keycode. Read afresh, since the user may change the layout at any time. */
export async function keyRows(x: Connection): Promise<Map<number, number[]>> {
  const { first, count } = x.keycodes;
  const reply = await x.ask(GET_KEYBOARD_MAPPING, 0, [bytes(first, count)]);
  const [width, keysyms] = [reply.readUInt8(1), wordsOf(reply.subarray(32))];
  return new Map(
    Array.from({ length: count }, (_, row) => [first + row, keysyms.slice(row * width, (row + 1) * width)]),
  );
}
