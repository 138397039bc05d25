import { Failure } from "../../base/failure.ts";
import { AppKit } from "../../ffi/frameworks/appkit.ts";
import { Foundation } from "../../ffi/frameworks/foundation.ts";
import { itemsOf, textOf, withPool } from "../../ffi/objc/objects.ts";
import { type Id, NIL } from "../../ffi/objc/types.ts";
import type { Apps, RunningApp } from "../desktop.ts";
import { ToolFailure } from "../tool.ts";
import { elementOf, makeFrontmost, raiseElement, windowElements } from "./accessibility/accessibility.ts";
import type { RunProgram } from "./programs.ts";
import { listWindows } from "./windows.ts";

const {
  NSApplicationActivationOptions,
  NSApplicationActivationPolicy,
  NSRunningApplication: App,
  NSWorkspace,
} = AppKit;
/** Nothing that `open` could take for a path or a flag. */
const APP_NAME = /^(?![-.~])[^/\p{Cc}]{1,255}$/u;
const BUNDLE_ID = /^[\w-]+(\.[\w-]+)+$/;
const NOT_INSTALLED = /Unable to find application|determine the application with bundle identifier/;

export function macosApps(run: RunProgram): Apps {
  return {
    list: async () => withPool(listApps),
    windows: async () => listWindows(withPool(listApps).find(({ active }) => active)?.pid),
    launch: (name, signal) => launch(run, name.trim(), signal),
    activate: async (pid) => withPool(() => activate(pid)),
    async quit(pid, force) {
      if (!withPool(() => App[force ? "-forceTerminate" : "-terminate"](otherApp(pid))))
        throw new Failure("quit_failed", "macOS could not tell that app to quit. List the apps again.");
    },
    raise: async (window) =>
      withPool(() => {
        // A hidden app's windows cannot be raised.
        App["-unhide"](otherApp(window.pid));
        const element = elementOf(window, windowElements(window.pid));
        if (element === undefined || !raiseElement(element)) {
          const causes = "It may have closed, be on another Space or look just like another.";
          throw new Failure("window_not_found", `That window cannot be raised. ${causes} List the windows again.`);
        }
        activate(window.pid);
      }),
  };
}

const runningApps = (): Id[] => itemsOf(NSWorkspace["-runningApplications"](NSWorkspace["+sharedWorkspace"]()));

/** Those that the Dock shows. */
function listApps(): RunningApp[] {
  return runningApps()
    .filter((app) => App["-activationPolicy"](app) === NSApplicationActivationPolicy.Regular)
    .map((app) => {
      const [bundleId, url] = [textOf(App["-bundleIdentifier"](app)), App["-bundleURL"](app)];
      return {
        pid: App["-processIdentifier"](app),
        name: textOf(App["-localizedName"](app)),
        ...(bundleId && { bundleId }),
        ...(url !== NIL && { path: textOf(Foundation.NSURL["-path"](url)) }),
        active: App["-isActive"](app),
        hidden: App["-isHidden"](app),
      };
    });
}

function otherApp(pid: number): Id {
  const app = pid === process.pid ? NIL : App["+runningApplicationWithProcessIdentifier:"](pid);
  if (app === NIL) throw new Failure("app_not_found", `No other app has the pid ${pid}. List the apps again.`);
  return app;
}

function activate(pid: number): void {
  const app = otherApp(pid);
  App["-unhide"](app);
  // Since macOS 14, AppKit may ignore this from an app in the background. Accessibility does not.
  const asked = App["-activateWithOptions:"](app, NSApplicationActivationOptions.IgnoringOtherApps);
  if (!makeFrontmost(pid) && !asked)
    throw new Failure("activate_failed", "macOS did not bring that app to the front. List the apps again.");
}

/** Launch Services starts it, so it is not our child and has none of our grants. */
async function launch(run: RunProgram, name: string, signal: AbortSignal): Promise<void> {
  // A name such as "zoom.us" looks like an id.
  const flags = BUNDLE_ID.test(name) ? ["-b", "-a"] : ["-a"];
  for (const flag of APP_NAME.test(name) ? flags : []) {
    try {
      return await run("open", [flag, name], signal);
    } catch (error) {
      if (!(error instanceof ToolFailure && NOT_INSTALLED.test(error.stderr))) throw error;
    }
  }
  throw new Failure("app_not_found", "No installed app has that name or bundle id. Give the name that Finder shows.");
}

/** The name and place of the application with this process id, whether or not it is in the Dock. */
export function describeApplication(pid: number): string | undefined {
  return withPool(() => {
    const app = runningApps().find((candidate) => App["-processIdentifier"](candidate) === pid);
    if (!app) return undefined;
    const name = textOf(App["-localizedName"](app));
    const bundle = App["-bundleURL"](app);
    return bundle === NIL ? name : `${name} at ${textOf(Foundation.NSURL["-path"](bundle))}`;
  });
}
