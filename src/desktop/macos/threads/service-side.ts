import { EventEmitter } from "node:events";
import { parentPort, workerData } from "node:worker_threads";
import { Failure, messageOf, relayed } from "../../../base/failure.ts";
import { Foundation } from "../../../ffi/frameworks/foundation.ts";
import { withPool } from "../../../ffi/objc/objects.ts";
import { NIL } from "../../../ffi/objc/types.ts";
import type { MainThread } from "./main-thread.ts";
import { type Problem, problemOf, type ServiceStart, type ToMain, type ToService } from "./wire.ts";

/** The Worker's half of `runAppKit`. However `service` ends, the main thread learns of it. */
export async function serveBesideAppKit<Data>(
  service: (data: Data, main: MainThread, stop: AbortSignal) => Promise<void>,
): Promise<void> {
  const { data, port, bell } = workerData as ServiceStart<Data>;
  const tell = (message: ToMain): void => {
    port.postMessage(message);
    // This is delivered in the common modes, so also while a menu is open or a button is held.
    const perform = Foundation.NSObject["-performSelectorOnMainThread:withObject:waitUntilDone:"];
    withPool(() => perform(bell.target, bell.action, NIL, false));
  };
  let ended = false;
  const end = (problem?: Problem): void => {
    if (!ended) tell({ kind: "ended", problem });
    ended = true;
  };
  const crashed = (cause: unknown): void =>
    end({ code: "crashed", message: `The app crashed: ${messageOf(cause)}. Start it again, and please report this.` });
  process.on("uncaughtException", crashed);
  process.on("unhandledRejection", crashed);
  process.on("exit", (status) => crashed(`its service ended with status ${status}`));

  const stop = new AbortController();
  const events = new EventEmitter();
  const waiting = new Map<number, PromiseWithResolvers<never>>();
  let lastId = 0;
  port.on("message", (message: ToService) => {
    if (message.kind === "stop") stop.abort(new Failure("cancelled", `Stopped by ${message.cause}.`));
    else if (message.kind === "event") events.emit(message.name, message.event);
    else {
      const job = waiting.get(message.id);
      waiting.delete(message.id);
      if (message.problem) job?.reject(relayed(message.problem.code, message.problem.message));
      else job?.resolve(message.value as never);
    }
  });
  const main: MainThread = {
    run(name, ...args) {
      const job = Promise.withResolvers<never>();
      waiting.set(++lastId, job);
      tell({ kind: "job", id: lastId, name, args });
      return job.promise;
    },
    on(name, listener) {
      events.on(name, listener);
      return () => events.off(name, listener);
    },
  };

  parentPort?.postMessage("started");
  end(await service(data, main, stop.signal).then(() => undefined, problemOf));
}
