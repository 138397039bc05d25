import { Failure, messageOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import { Queue } from "../../base/queue.ts";
import type { Button, Input, InputEvent, Point } from "../desktop.ts";
import { lookFor } from "../look-for.ts";
import { Keyboard } from "./keyboard.ts";
import type { Connection } from "./x11/connection.ts";
import { fake } from "./x11/connection.ts";
import type { XServer } from "./x11/server.ts";

const QUERY_POINTER = 38;
const GET_POINTER_MAPPING = 117;
const BUTTONS: Record<Button, number> = { left: 1, middle: 2, right: 3 };
const WHEEL = { up: 4, down: 5, left: 6, right: 7 };
/** The pause in typing after which borrowed keys are given back. */
const RESTORE_AFTER_MS = 300;
/** A window manager can lag seconds behind after we have borrowed many keys. A bridge client waits ten. */
const CLICK_ARRIVES_MS = 8000;

export class X11Input implements Input {
  #keyboard: Keyboard | undefined;
  readonly #queue = new Queue();
  #restoreTimer: Timer | undefined;
  /** The buttons that we have released but not yet seen up, as bits of the pointer's state. */
  #releasedMask = 0;
  #clickDeadline = 0;

  constructor(private readonly server: XServer) {}

  async cursor(): Promise<Point> {
    const x = await this.server.connection();
    const reply = await x.ask(QUERY_POINTER, 0, [x.root]);
    return { x: reply.readInt16LE(16), y: reply.readInt16LE(18) };
  }

  post(event: InputEvent): Promise<void> {
    return this.#queue.run(async () => {
      clearTimeout(this.#restoreTimer);
      try {
        await this.#perform(await this.server.connection(), event);
      } finally {
        if (this.#keyboard?.hasChangedLayout)
          this.#restoreTimer = setTimeout(() => this.restoreLayout(), RESTORE_AFTER_MS).unref();
      }
    });
  }

  restoreLayout(): Promise<void> {
    return this.#queue
      .run(async () => {
        clearTimeout(this.#restoreTimer);
        await this.#keyboard?.restoreLayout();
      })
      .catch((error) => log.warn(`Cannot restore the keyboard's unused keys: ${messageOf(error)}`));
  }

  async #perform(x: Connection, event: InputEvent): Promise<void> {
    if (this.#keyboard?.x !== x) this.#keyboard = new Keyboard(x);
    switch (event.kind) {
      case "move":
        return fake(x, "move", 0, event.to);
      case "button":
        this.#noteButton(event.button, event.down);
        await fake(x, "move", 0, event.at);
        return fake(x, event.down ? "buttonDown" : "buttonUp", await physicalButton(x, BUTTONS[event.button]));
      case "scroll":
        await turnWheel(x, event.vertical > 0 ? WHEEL.up : WHEEL.down, Math.abs(event.vertical));
        return turnWheel(x, event.horizontal > 0 ? WHEEL.left : WHEEL.right, Math.abs(event.horizontal));
      case "key":
        // A key is let go in any case.
        if (!(await this.#clicksArrive(x)) && event.down) throw clickHeldUp();
        return this.#keyboard.key(event.key, event.down);
      case "text":
        if (!(await this.#clicksArrive(x))) throw clickHeldUp();
        return this.#keyboard.type(event.grapheme);
    }
  }

  #noteButton(button: Button, down: boolean): void {
    const bit = 1 << (7 + BUTTONS[button]);
    this.#releasedMask = down ? this.#releasedMask & ~bit : this.#releasedMask | bit;
    this.#clickDeadline = performance.now() + CLICK_ARRIVES_MS;
  }

  /**
   * A window manager freezes the pointer at a click, and not the keyboard, so keys could overtake the click and go where the
   * focus was before. The button counts as down until the pointer thaws.
   */
  async #clicksArrive(x: Connection): Promise<boolean> {
    if (this.#releasedMask === 0) return true;
    const areUp = async (): Promise<boolean> =>
      ((await x.ask(QUERY_POINTER, 0, [x.root])).readUInt16LE(24) & this.#releasedMask) === 0;
    if (!(await lookFor(areUp, this.#clickDeadline - performance.now()))) return false;
    this.#releasedMask = 0;
    return true;
  }
}

function clickHeldUp(): Failure {
  return new Failure("input_busy", "The last click has not arrived, or a mouse button is held. Try again in a moment.");
}

/** The server swaps synthetic buttons too, for a left-handed mouse or a reversed wheel. */
async function physicalButton(x: Connection, logical: number): Promise<number> {
  return (await x.ask(GET_POINTER_MAPPING, 0)).subarray(32).indexOf(logical) + 1 || logical;
}

async function turnWheel(x: Connection, direction: number, ticks: number): Promise<void> {
  const button = await physicalButton(x, direction);
  for (let tick = 0; tick < ticks; tick++) {
    await fake(x, "buttonDown", button);
    await fake(x, "buttonUp", button);
  }
}
