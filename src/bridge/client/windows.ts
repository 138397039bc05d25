import { codeOf, Failure } from "../../base/failure.ts";
import { lookFor } from "../../desktop/look-for.ts";
import type { BridgeClient } from "./client.ts";

const FOCUS_WAIT_MS = 3000;

export type WindowChoice = { app: string } | { windowId: number };

/** Returns only once the window has the keyboard, so that nothing is typed into another. */
export async function bringForward(client: BridgeClient, choice: WindowChoice, signal: AbortSignal): Promise<void> {
  const named = "app" in choice ? { kind: "application", ...choice } : { kind: "windowId", ...choice };
  const [window] = await client.call("listWindows", { target: named }, "windows");
  if (!window) throw new Failure("not_found", 'There is no such window. See "openclaw-mac bridge windows".');
  await client.call("focusWindow", { target: { kind: "windowId", windowId: window.window_id } }, "ok");
  const inFront = async (): Promise<boolean> =>
    (await client.call("getFocusedWindow", undefined, "window"))?.window_id === window.window_id;
  if (!(await lookFor(inFront, FOCUS_WAIT_MS, signal)))
    throw new Failure("not_focused", "The window did not come forward, so no input was sent. Look for a dialog.");
}

export async function windowsOf(client: BridgeClient, app: string) {
  const found = await client.call("listWindows", { target: { kind: "application", app } }, "windows");
  return found.map(({ window_id: id, ...window }) => ({ id, ...window }));
}

/** The protocol lists one app's windows at a time. */
export async function allWindows(client: BridgeClient) {
  const all = [];
  for (const { name, processIdentifier: pid } of await client.call("listApplications", undefined, "applications")) {
    const found = await windowsOf(client, `PID:${pid}`).catch((error: unknown) =>
      codeOf(error) === "not_found" ? [] : Promise.reject(error),
    );
    all.push(...found.map((window) => ({ app: name, ...window })));
  }
  return all;
}
