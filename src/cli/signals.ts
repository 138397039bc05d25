import { Failure } from "../base/failure.ts";
import { stopSignalNames } from "../process/stop-signals.ts";

/** Aborts when the process is told to stop, so that a command can wind down by itself. */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of stopSignalNames()) {
    process.on(name, () => controller.abort(new Failure("cancelled", `Stopped by ${name}.`)));
  }
  return controller.signal;
}
