import { once } from "node:events";
import { constants } from "node:os";
import { MessageChannel, receiveMessageOnPort, Worker } from "node:worker_threads";
import { relayed } from "../../../base/failure.ts";
import { AppKit } from "../../../ffi/frameworks/appkit.ts";
import { Foundation } from "../../../ffi/frameworks/foundation.ts";
import { System } from "../../../ffi/frameworks/system.ts";
import { actionTarget, nsString, retain, withPool } from "../../../ffi/objc/objects.ts";
import { type Id, NIL } from "../../../ffi/objc/types.ts";
import { stopSignalNames } from "../../../process/stop-signals.ts";
import { mainJobs } from "./main-thread.ts";
import { type Problem, problemOf, type ServiceStart, type ToMain, type ToService } from "./wire.ts";

const { NSApplication, NSEvent } = AppKit;

/** In the compiled program all modules lie side by side. */
const SERVICE_ENTRY = new URL("./service-thread.ts", import.meta.url);

/**
 * Gives this thread to AppKit while the service runs in a Worker, where an open
 * menu or a held button cannot stall it. Settles as the service does.
 */
export async function runAppKit<Data>(data: Data): Promise<void> {
  const { port1: port, port2: servicePort } = new MessageChannel();
  const tell = (message: ToService): void => port.postMessage(message);
  const jobs: Record<string, (...args: never[]) => unknown> = mainJobs((name, event) =>
    tell({ kind: "event", name, event }),
  );
  let problem: Problem | undefined;
  let systemWaits = false;

  const handle = (message: ToMain): void => {
    if (message.kind === "ended") {
      problem = message.problem;
      if (systemWaits) NSApplication["-replyToApplicationShouldTerminate:"](application(), true);
      else leaveLoop();
      return;
    }
    try {
      tell({ kind: "result", id: message.id, value: jobs[message.name]?.(...(message.args as never[])) });
    } catch (error) {
      tell({ kind: "result", id: message.id, problem: problemOf(error) });
    }
  };
  const readPort = (): void => {
    for (let next = receiveMessageOnPort(port); next; next = receiveMessageOnPort(port))
      withPool(() => handle(next.message));
  };

  const bell = withPool(() => {
    onStopSignals((cause) => tell({ kind: "stop", cause }));
    NSApplication["-setActivationPolicy:"](application(), AppKit.NSApplicationActivationPolicy.Accessory);
    preventAppNap();
    const delegate = AppKit.NSApplicationDelegate.implement({
      // AppKit takes an argument such as "daemon" for a document, and would complain of it in a modal alert.
      "-application:openFile:": () => true,
      // To cancel and exit by ourselves would cancel the logout too.
      "-applicationShouldTerminate:"() {
        systemWaits = true;
        tell({ kind: "stop", cause: "the system" });
        return AppKit.NSApplicationTerminateReply.Later;
      },
    });
    NSApplication["-setDelegate:"](application(), delegate);
    return actionTarget(readPort);
  });
  const workerData: ServiceStart<Data> = { data, port: servicePort, bell };
  // Once AppKit runs, no event of the Worker's arrives here. From this message on it reports its own end.
  await once(new Worker(SERVICE_ENTRY, { workerData, transferList: [servicePort] }), "message");
  withPool(() => NSApplication["-run"](application()));
  if (problem) throw relayed(problem.code, problem.message);
}

function application(): Id {
  return NSApplication["+sharedApplication"]();
}

/** macOS delays the timers and throttles the I/O of an app that shows no window. The Mac may still sleep. */
function preventAppNap(): void {
  const { NSActivityOptions, NSProcessInfo } = Foundation;
  const begin = NSProcessInfo["-beginActivityWithOptions:reason:"];
  const options = NSActivityOptions.UserInitiatedAllowingIdleSystemSleep;
  // The activity lasts as long as this object.
  retain(begin(NSProcessInfo["+processInfo"](), options, nsString("Serving agents")));
}

/** Bun hands a signal only to the main thread's JavaScript loop, which is not running. The main queue is. */
function onStopSignals(stop: (name: string) => void): void {
  for (const name of stopSignalNames()) {
    const { _dispatch_source_type_signal: type, _dispatch_main_q: queue } = System;
    const source = System.dispatch_source_create(type, constants.signals[name], 0, queue);
    System.dispatch_source_set_event_handler(source, () => stop(name));
    System.dispatch_resume(source);
    // A source only watches. A handler keeps the signal from killing us and, unlike SIG_IGN, no child inherits it.
    process.on(name, () => stop(name));
  }
}

function leaveLoop(): void {
  NSApplication["-stop:"](application(), NIL);
  // The loop looks at that flag only after an event. To start these while they run would raise an exception.
  NSEvent["+stopPeriodicEvents"]();
  NSEvent["+startPeriodicEventsAfterDelay:withPeriod:"](0, 0.05);
}
