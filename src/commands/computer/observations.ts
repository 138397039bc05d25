import type { AppWindow, UiElement } from "../../desktop/desktop.ts";
import { refOfWindow, stale } from "./windows.ts";

export interface Observation {
  id: string;
  executionId: string;
  /** As it was then. */
  window: AppWindow;
  /** By elementRef. */
  elements: Map<string, UiElement>;
  /** What keeps the elements' handles alive. */
  held: AsyncDisposable;
}

export interface References {
  windowRef: string;
  observationId?: string;
}

/** The latest observation, which alone may aim input. */
export class Observations {
  private latest: Observation | undefined;

  replace(observation: Observation | undefined): void {
    void this.latest?.held[Symbol.asyncDispose]();
    this.latest = observation;
  }

  close(executionId: string): void {
    if (this.latest?.executionId === executionId) this.replace(undefined);
  }

  current({ windowRef, observationId }: References): Observation {
    const { latest } = this;
    if (latest && latest.id === observationId && refOfWindow(latest.window) === windowRef) return latest;
    throw stale("observationId must be that of the latest observation, and of this window. Use get_window_state.");
  }

  element(references: References, elementRef: string): UiElement {
    const element = this.current(references).elements.get(elementRef);
    if (element) return element;
    throw stale("the latest observation has no such elementRef. Use get_window_state again.");
  }
}
