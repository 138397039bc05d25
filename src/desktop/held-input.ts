import type { Button, Input, InputEvent, Point } from "./desktop.ts";
import { type Key, MODIFIERS, type Modifier } from "./keys.ts";

export type Control = { key: Key } | { button: Button };
type Bare<Event> = Event extends unknown ? Omit<Event, "modifiers" | "held"> : never;
/** An event without what follows from the controls that are down. */
export type Step = Bare<InputEvent>;

/** Posts events, and remembers which buttons and keys they left down. */
export class HeldInput {
  /** In the order pressed. */
  controls: readonly Control[] = [];
  private pointer: Point = { x: 0, y: 0 };

  constructor(private readonly input: Input) {}

  has(control: Control): boolean {
    return this.controls.some((held) => Bun.deepEquals(held, control));
  }

  async post(step: Step): Promise<void> {
    if (step.kind === "text") return this.input.post(step);
    if (step.kind === "scroll") return this.input.post({ ...step, modifiers: modifiersOf(this.controls) });
    if (step.kind === "move") {
      this.pointer = step.to;
      const held = this.controls.find((control) => "button" in control)?.button;
      return this.input.post({ ...step, ...(held && { held }), modifiers: modifiersOf(this.controls) });
    }
    if (step.kind === "button") this.pointer = step.at;
    const control = step.kind === "key" ? { key: step.key } : { button: step.button };
    const others = this.controls.filter((held) => !Bun.deepEquals(held, control));
    // After a failure the control may be down or up, so it counts as down.
    if (step.down) this.controls = [...others, control];
    await this.input.post({ ...step, modifiers: modifiersOf(step.down ? this.controls : others) });
    if (!step.down) this.controls = others;
  }

  /** Lets go of all but `kept`, the last pressed first. One that fails stays listed and does not stop the rest. */
  async release(kept: readonly Control[] = []): Promise<void> {
    const errors: unknown[] = [];
    for (const control of this.controls.filter((held) => !kept.includes(held)).reverse()) {
      const step: Step =
        "key" in control
          ? { kind: "key", ...control, down: false }
          : {
              kind: "button",
              ...control,
              down: false,
              clicks: 1,
              at: await this.input.cursor().catch(() => this.pointer),
            };
      await this.post(step).catch((error: unknown) => errors.push(error));
    }
    if (errors.length > 0) throw errors[0];
  }
}

function modifiersOf(controls: readonly Control[]): Modifier[] {
  return MODIFIERS.filter((modifier) => controls.some((control) => "key" in control && control.key === modifier));
}
