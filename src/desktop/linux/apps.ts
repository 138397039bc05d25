import { readlink } from "node:fs/promises";
import { basename } from "node:path";
import { Failure } from "../../base/failure.ts";
import type { Environment } from "../../state/profile.ts";
import type { Apps, AppWindow, RunningApp } from "../desktop.ts";
import { launchApp } from "./launch.ts";
import type { Connection } from "./x11/connection.ts";
import type { XServer } from "./x11/server.ts";
import {
  activeWindow,
  boundsOf,
  hasAtom,
  isViewable,
  listProperty,
  property,
  tellManager,
  unlessGone,
} from "./x11/windows.ts";

const RES_QUERY_CLIENT_IDS = 4;
const LOCAL_CLIENT_PID = 2;
/** Window managers obey a pager, where they may take an application's request for focus stealing. */
const FROM_PAGER = 2;
const NOW = 0;
/** The pid of a window whose program runs on another machine. */
const NO_PID = 0;

export function x11Apps(server: XServer, env: Environment): Apps {
  const windows = async (): Promise<AppWindow[]> => listWindows(await server.connection());
  const windowsOf = async (pid: number): Promise<[AppWindow, ...AppWindow[]]> => {
    const [front, ...rest] = (await windows()).filter((window) => window.pid === pid && pid !== NO_PID);
    if (!front) throw new Failure("app_not_found", `No app with a window has the pid ${pid}. List the apps again.`);
    return [front, ...rest];
  };
  const raise = async ({ id }: AppWindow): Promise<void> => {
    const x = await server.connection();
    const workspace = await listProperty(x, id, "_NET_WM_DESKTOP").catch(unlessGone);
    if (!workspace) throw new Failure("window_not_found", "That window has closed. List the windows again.");
    if (workspace.length > 0 && !(await isViewable(x, id)))
      await tellManager(x, x.root, "_NET_CURRENT_DESKTOP", workspace);
    await tellManager(x, id, "_NET_ACTIVE_WINDOW", [FROM_PAGER, NOW]);
  };
  return {
    windows,
    raise,
    async list() {
      const byPid = Map.groupBy(await windows(), (window) => window.pid);
      byPid.delete(NO_PID);
      return Promise.all([...byPid].map(([pid, owned]) => describeApp(pid, owned)));
    },
    launch: (name, signal) => launchApp(name, env, signal),
    activate: async (pid) => raise((await windowsOf(pid))[0]),
    async quit(pid, force) {
      const owned = await windowsOf(pid);
      if (force) return void process.kill(pid, "SIGKILL");
      const x = await server.connection();
      for (const { id } of owned) await tellManager(x, id, "_NET_CLOSE_WINDOW", [NOW, FROM_PAGER]);
    },
  };
}

async function describeApp(pid: number, windows: AppWindow[]): Promise<RunningApp> {
  const path = await readlink(`/proc/${pid}/exe`).catch(() => undefined);
  return {
    pid,
    name: windows[0]?.appName || basename(path ?? `${pid}`),
    ...(path && { path }),
    active: windows.some((window) => window.focused),
    hidden: windows.every((window) => window.minimized),
  };
}

async function listWindows(x: Connection): Promise<AppWindow[]> {
  const [stack, active] = await Promise.all([listProperty(x, x.root, "_NET_CLIENT_LIST_STACKING"), activeWindow(x)]);
  const windows = await Promise.all(stack.reverse().map((id) => describeWindow(x, id, active).catch(unlessGone)));
  return windows.filter((window) => window !== undefined);
}

async function describeWindow(x: Connection, id: number, active: number): Promise<AppWindow | undefined> {
  const [types, title, oldTitle, names, pid, bounds, viewable, minimized] = await Promise.all([
    listProperty(x, id, "_NET_WM_WINDOW_TYPE"),
    property(x, id, "_NET_WM_NAME"),
    property(x, id, "WM_NAME"),
    property(x, id, "WM_CLASS"),
    ownerOf(x, id),
    boundsOf(x, id),
    isViewable(x, id),
    hasAtom(x, id, "_NET_WM_STATE", "_NET_WM_STATE_HIDDEN"),
  ]);
  const ordinary = [await x.atom("_NET_WM_WINDOW_TYPE_NORMAL"), await x.atom("_NET_WM_WINDOW_TYPE_DIALOG")];
  if (types.length > 0 && !types.some((type) => ordinary.includes(type))) return undefined;
  const [instance = "", className] = names.toString().split("\0");
  return {
    id,
    pid,
    appName: className || instance,
    title: title.toString() || oldTitle.toString("latin1"),
    bounds,
    onScreen: viewable && !minimized,
    minimized,
    focused: id === active,
  };
}

/** From the server. A window's own _NET_WM_PID names some other process when its program runs in a sandbox. */
async function ownerOf(x: Connection, window: number): Promise<number> {
  const resource = await x.extension("X-Resource");
  const reply = resource && (await x.ask(resource, RES_QUERY_CLIENT_IDS, [1, window, LOCAL_CLIENT_PID]));
  return reply && reply.length >= 48 ? reply.readUInt32LE(44) : NO_PID;
}
