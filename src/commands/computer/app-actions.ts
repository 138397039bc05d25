import * as z from "zod/mini";
import type { Apps, RunningApp } from "../../desktop/desktop.ts";
import { type Actions, type ActResult, action } from "./action.ts";
import { appsNamed, malformed, refOfWindow, windowOf } from "./windows.ts";

const MAX_LISTED = 500;
/** The system takes the request, and an app may still ignore it or ask its user first. */
const REQUESTED: ActResult = { ok: true, effect: "unverifiable" };

const appSchema = z.object({ app: z.string().check(z.trim(), z.minLength(1)) });
const windowSchema = z.object({ windowRef: z.string() });

const refOfApp = ({ pid }: RunningApp): string => `PID:${pid}`;

export function appActions(apps: Apps): Actions {
  return {
    async list_apps(_params, call) {
      const all = await call.look(() => apps.list());
      const listed = all.slice(0, MAX_LISTED).map((app) => {
        const { name, active, pid, bundleId } = app;
        return { app: refOfApp(app), name, running: true, active, pid, bundleId };
      });
      return { ok: true, details: { apps: listed, totalApps: all.length, truncatedApps: all.length - listed.length } };
    },
    async list_windows(_params, call) {
      const all = await call.look(() => apps.windows());
      const windows = all.slice(0, MAX_LISTED).map((window) => {
        const { appName, title, bounds, onScreen, minimized } = window;
        return { windowRef: refOfWindow(window), appName, title, bounds, isOnScreen: onScreen, minimized };
      });
      const warnings =
        all.length > MAX_LISTED ? [`Only the front ${MAX_LISTED} of ${all.length} are listed.`] : undefined;
      return { ok: true, details: { windows, warnings } };
    },
    launch_app: action(appSchema, ({ app: name }, call) =>
      call.act(async ({ signal }) => {
        const running = (await apps.list()).find((app) => refOfApp(app) === name);
        signal.throwIfAborted();
        await (running ? apps.activate(running.pid) : apps.launch(name, signal));
        return REQUESTED;
      }),
    ),
    kill_app: action(appSchema, ({ app: name }, call) =>
      call.act(async ({ signal }) => {
        const { pid } = await runningApp(apps, name);
        if (pid === process.pid) throw malformed("OpenClaw does not quit itself.");
        signal.throwIfAborted();
        await apps.quit(pid, false);
        return REQUESTED;
      }),
    ),
    bring_to_front: action(windowSchema, ({ windowRef }, call) =>
      call.act(async ({ signal }) => {
        const window = await windowOf(apps, windowRef);
        signal.throwIfAborted();
        await apps.raise(window);
        return REQUESTED;
      }),
    ),
  };
}

async function runningApp(apps: Apps, name: string): Promise<RunningApp> {
  const matches = await appsNamed(apps, name);
  const [app] = matches;
  if (app && matches.length === 1) return app;
  const problem = app
    ? `several running apps have that name. Give one of: ${matches.map(refOfApp).join(", ")}.`
    : "no running app has that name. See list_apps.";
  throw malformed(problem);
}
