import type { Environment } from "../../../state/profile.ts";
import type { Elements } from "../../desktop.ts";
import { askBus } from "../dbus.ts";
import type { AtspiTree } from "./tree.ts";

/** Absent unless the session has an accessibility bus or can start one. That bus is reached by the first call. */
export async function atspiElements(env: Environment, held: AsyncDisposableStack): Promise<Elements | undefined> {
  const address = env.DBUS_SESSION_BUS_ADDRESS;
  if (!address || !(await isOffered(address))) return undefined;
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

async function isOffered(address: string): Promise<boolean> {
  const lists = askBus(address, (bus) => Promise.all([bus.listNames(), bus.listActivatableNames()]));
  return (await lists.catch(() => [])).flat().includes("org.a11y.Bus");
}
