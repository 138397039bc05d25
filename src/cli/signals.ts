import { Failure } from "../base/failure.ts";

/** Aborts when the process is told to stop, so that a command can wind down by itself. */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(name, () => controller.abort(new Failure("cancelled", `Stopped by ${name}.`)));
  }
  return controller.signal;
}
