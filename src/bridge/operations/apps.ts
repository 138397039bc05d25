import * as z from "zod/mini";
import { appsNamed } from "../../commands/computer/windows.ts";
import type { Apps, RunningApp } from "../../desktop/desktop.ts";
import { lookFor } from "../../desktop/look-for.ts";
import type { Case } from "../codec.ts";
import { BridgeError } from "../errors.ts";
import { NO_PAYLOAD, type Operations, operation } from "../operation.ts";
import { appName, describeApp, describeWindow, findApp, findWindow, findWindows, windowTarget } from "../targets.ts";

/** Both end within the ten seconds that a client waits. */
const LAUNCH_WAIT_MS = 8000;
const QUIT_WAIT_MS = 3000;

const named = z.object({ identifier: appName });
const targeted = z.object({ target: windowTarget });

export function appOperations(apps: Apps): Operations {
  const application = async (app: RunningApp): Promise<Case> => ({
    name: "application",
    payload: describeApp(app, await apps.windows()),
  });
  return {
    listApplications: operation({}, NO_PAYLOAD, async () => {
      const [running, windows] = await Promise.all([apps.list(), apps.windows()]);
      return { name: "applications", payload: running.map((app) => describeApp(app, windows)) };
    }),
    findApplication: operation({}, named, async ({ identifier }) => application(await findApp(apps, identifier))),
    getFrontmostApplication: operation({}, NO_PAYLOAD, async () => {
      const app = (await apps.list()).find(({ active }) => active);
      if (!app) throw new BridgeError("notFound", "No application is in front.");
      return application(app);
    }),
    isApplicationRunning: operation({}, named, async ({ identifier }) => ({
      name: "bool",
      payload: (await appsNamed(apps, identifier)).length > 0,
    })),
    launchApplication: operation({ acts: true }, named, async ({ identifier }, { act, signal }) => {
      if (identifier.includes("/")) {
        throw new BridgeError("invalidRequest", "Name an installed application by its name or id, not by a path.");
      }
      const [running] = await appsNamed(apps, identifier);
      const before = new Set((await apps.list()).map(({ pid }) => pid));
      await act((hands) => (running ? apps.activate(running.pid) : apps.launch(identifier, hands.signal)));
      // A running app need not go by the name under which it is installed.
      const arrival = async (): Promise<RunningApp | undefined> =>
        (await appsNamed(apps, identifier))[0] ?? (await apps.list()).find(({ pid }) => !before.has(pid));
      const app = await lookFor(arrival, LAUNCH_WAIT_MS, signal);
      if (app) return application(app);
      throw new BridgeError("timeout", "The application was started, but has not appeared yet.", {
        operationMayHaveCompleted: true,
      });
    }),
    activateApplication: operation({ acts: true }, named, async ({ identifier }, { act }) => {
      const { pid } = await findApp(apps, identifier);
      await act(() => apps.activate(pid));
    }),
    quitApplication: operation(
      { acts: true },
      z.extend(named, { force: z.boolean() }),
      async ({ identifier, force }, call) => {
        const { pid } = await findApp(apps, identifier);
        if (pid === process.pid) throw new BridgeError("invalidRequest", "The host does not quit itself.");
        await call.act(() => apps.quit(pid, force));
        const gone = async (): Promise<boolean> => (await apps.list()).every((app) => app.pid !== pid);
        return { name: "bool", payload: (await lookFor(gone, QUIT_WAIT_MS, call.signal)) ?? false };
      },
    ),
    listWindows: operation({ needs: ["accessibility"] }, targeted, async ({ target }) => {
      const [found, all] = await Promise.all([findWindows(apps, target), apps.windows()]);
      return { name: "windows", payload: found.map((window) => describeWindow(window, all)) };
    }),
    getFocusedWindow: operation({ needs: ["accessibility"] }, NO_PAYLOAD, async () => {
      const all = await apps.windows();
      const window = all.find(({ focused }) => focused);
      return { name: "window", payload: window && describeWindow(window, all) };
    }),
    focusWindow: operation({ needs: ["accessibility"] }, targeted, async ({ target }, { act }) => {
      const window = await findWindow(apps, target);
      await act(() => apps.raise(window));
    }),
  };
}
