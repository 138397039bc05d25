import type { Environment } from "../../../state/profile.ts";
import type { Elements } from "../../desktop.ts";
import { findTool, runTool } from "../../tool.ts";
import type { AtspiTree } from "./tree.ts";

const PROBE_TIMEOUT_MS = 2000;

/** Absent unless the session has an accessibility bus or can start one. D-Bus is loaded by the first call. */
export async function atspiElements(env: Environment, held: AsyncDisposableStack): Promise<Elements | undefined> {
  const address = env.DBUS_SESSION_BUS_ADDRESS;
  if (!address || !(await isOffered(env))) return undefined;
  let loading: Promise<AtspiTree> | undefined;
  const tree = (): Promise<AtspiTree> => {
    loading ??= import("./tree.ts").then(({ AtspiTree }) => new AtspiTree(address));
    return loading;
  };
  held.defer(async () => (await loading)?.close());
  return {
    root: async (...args) => (await tree()).root(...args),
    children: async (...args) => (await tree()).children(...args),
    read: async (...args) => (await tree()).read(...args),
    setValue: async (...args) => (await tree()).setValue(...args),
    press: async (...args) => (await tree()).press(...args),
    focus: async (...args) => (await tree()).focus(...args),
    release: async (handles) => (await loading)?.release(handles),
  };
}

async function isOffered(env: Environment): Promise<boolean> {
  const send = findTool("dbus-send", env);
  if (!send) return false;
  const options = { env, signal: new AbortController().signal, timeoutMs: PROBE_TIMEOUT_MS };
  const lists = (method: string): Promise<boolean> =>
    runTool(
      [send, "--print-reply", "--dest=org.freedesktop.DBus", "/", `org.freedesktop.DBus.${method}`],
      options,
    ).then(
      (names) => names.includes('"org.a11y.Bus"'),
      () => false,
    );
  return (await Promise.all([lists("ListNames"), lists("ListActivatableNames")])).includes(true);
}
