import { messageOf } from "../../../base/failure.ts";
import { log } from "../../../base/log.ts";
import { HOTKEYS, type Hotkey, type Hotkeys } from "../../desktop.ts";
import { GENERIC_EVENT, pair } from "./connection.ts";
import { keyRows } from "./keymap.ts";
import type { XServer } from "./server.ts";

const XI_SELECT_EVENTS = 46;
const XI_QUERY_VERSION = 47;
const ALL_MASTER_DEVICES = 1;
const RAW_KEY_PRESS = 13;
const RAW_KEY_RELEASE = 14;
/** The left and right keysyms of Control, Alt and Shift. */
const CHORD = [
  [0xffe3, 0xffe4],
  [0xffe9, 0xffea],
  [0xffe1, 0xffe2],
];
/** Where a PC's keyboard has the letter, for a layout of another script. */
const USUAL_KEYCODES: Record<Hotkey, number> = { pause: 33, answer: 38 };

/**
 * Reads XInput's raw key events. A grabbed key would be deaf while a menu is open, and would go to one profile's app alone.
 * Nothing is kept but which keys are down.
 */
export class X11Hotkeys implements Hotkeys {
  readonly #watchers = new Set<{ key: Hotkey; pressed(): void }>();
  #listening: AbortController | undefined;

  constructor(private readonly server: XServer) {}

  nameOf(key: Hotkey): string {
    return `Ctrl+Alt+Shift+${HOTKEYS[key].toUpperCase()}`;
  }

  watch(key: Hotkey, pressed: () => void): () => void {
    const watcher = { key, pressed };
    this.#watchers.add(watcher);
    this.ensureListening();
    return () => {
      this.#watchers.delete(watcher);
      if (this.#watchers.size > 0) return;
      this.#listening?.abort();
      this.#listening = undefined;
    };
  }

  /** Connects again if the server has restarted. */
  ensureListening(): void {
    if (this.#listening || this.#watchers.size === 0) return;
    const listening = new AbortController();
    this.#listening = listening;
    this.#listen(listening.signal)
      .catch((error: unknown) => listening.signal.aborted || warnDeaf(error))
      .finally(() => {
        if (this.#listening === listening) this.#listening = undefined;
      });
  }

  async #listen(signal: AbortSignal): Promise<void> {
    using held = new DisposableStack();
    const x = held.adopt(await this.server.connectAgain(), (connection) => connection.close());
    const xinput = await x.extension("XInputExtension");
    // From 2.1 on, raw events also come while another program has grabbed the keyboard.
    await x.ask(xinput, XI_QUERY_VERSION, [pair(2, 2)]);
    const mask = (1 << RAW_KEY_PRESS) | (1 << RAW_KEY_RELEASE);
    await x.tell(xinput, XI_SELECT_EVENTS, [x.root, 1, pair(ALL_MASTER_DEVICES, 1), mask]);
    // By device, so that an agent that lets go of Shift does not let go of the owner's.
    const down = new Map<string, number>();
    await x.listen((event) => {
      if (event.readUInt8(0) !== GENERIC_EVENT) return;
      const [keycode, device] = [event.readUInt32LE(16), event.readUInt16LE(20)];
      if (event.readUInt16LE(8) === RAW_KEY_RELEASE) return void down.delete(`${device} ${keycode}`);
      if (down.size >= CHORD.length) this.#report(keycode, [...down.values()]).catch(warnDeaf);
      down.set(`${device} ${keycode}`, keycode);
    }, signal);
  }

  async #report(keycode: number, held: number[]): Promise<void> {
    const rows = await keyRows(await this.server.connection());
    if (!CHORD.every((keysyms) => held.some((code) => keysyms.includes(rows.get(code)?.[0] ?? 0)))) return;
    for (const { key, pressed } of this.#watchers) {
      const letter = HOTKEYS[key].charCodeAt(0);
      const keycodes = [...rows].filter(([, row]) => row.includes(letter)).map(([code]) => code);
      if (keycodes.length > 0 ? keycodes.includes(keycode) : keycode === USUAL_KEYCODES[key]) pressed();
    }
  }
}

function warnDeaf(error: unknown): void {
  log.warn(`The pause key does not work: ${messageOf(error)}`);
}
