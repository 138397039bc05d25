import type { ToolDescriptor } from "../api/admin-wire.ts";
import { callApp } from "../api/operation-client.ts";
import { messageOf } from "../base/failure.ts";
import { keepTrying } from "../commands/hosted/keep-trying.ts";
import type { State } from "../state/state.ts";

const LONGEST_PAUSE_MS = 3000;

/** Tells of the tools of the app's MCP servers until the signal aborts. There are none while the app is away. */
export function followAppTools(
  state: State,
  onItem: (tools: ToolDescriptor[]) => void,
  signal: AbortSignal,
): Promise<void> {
  const options = { signal, timeoutMs: Number.POSITIVE_INFINITY, onItem };
  const follow = (): Promise<unknown> => callApp(state, "node.tools", {}, options).finally(() => onItem([]));
  const explain = (error: unknown): string =>
    `The app runs the MCP servers, so there are none now. ${messageOf(error)}`;
  return keepTrying(follow, explain, signal, LONGEST_PAUSE_MS);
}
