// What every bridge command shares: its host, and the flags that name a window.

import type { BridgeClient } from "../../bridge/client/client.ts";
import { type Search, takeHost } from "../../bridge/client/hosts.ts";
import type { WindowChoice } from "../../bridge/client/windows.ts";
import { integerFlag, usageError } from "../grammar/arguments.ts";
import { type Context, type Flags, option } from "../grammar/command.ts";
import { stopSignal } from "../signals.ts";

const DEFAULT_TIMEOUT_MS = 30_000;
const MAX_TIMEOUT_MS = 3_600_000;

export const HOST_FLAGS = {
  "bridge-socket": option("path", "Use only this host, as PEEKABOO_BRIDGE_SOCKET"),
  remote: { type: "boolean", default: true, description: "Try the apps", negativeDescription: "Only run locally" },
  timeout: option("ms", `For each request (${DEFAULT_TIMEOUT_MS})`),
} as const satisfies Flags;

export const WINDOW_FLAGS = {
  app: option("name", "The front window of this app: a name, bundle id or PID:N"),
  window: option("id", 'This window, from "bridge windows"'),
  "window-id": option("id", "The same as --window"),
} as const satisfies Flags;

/** The one of these flags that is given, with its value. */
export function oneOf<Args, Name extends keyof Args & string>(
  args: Args,
  ...names: Name[]
): [Name, NonNullable<Args[Name]>] | [] {
  const [name, other] = names.filter((each) => args[each] !== undefined && args[each] !== false);
  if (other) throw usageError(`--${name} and --${other} cannot go together.`);
  if (name && String(args[name]).trim() === "") throw usageError(`--${name} needs a value.`);
  return name ? [name, args[name] as NonNullable<Args[Name]>] : [];
}

export function chosenWindow(args: Context<typeof WINDOW_FLAGS>["args"]): WindowChoice | undefined {
  const [name, value = ""] = oneOf(args, "app", "window", "window-id");
  if (!name) return undefined;
  return name === "app" ? { app: value.trim() } : { windowId: integerFlag(name, value, 0, 2 ** 32 - 1) ?? 0 };
}

/** Without a choice the context is empty, which means the front window. */
export function windowContext(choice: WindowChoice | undefined): object {
  if (!choice) return {};
  if ("windowId" in choice) return { windowID: choice.windowId };
  const pid = /^pid:(\d+)$/i.exec(choice.app)?.[1];
  return pid ? { applicationProcessId: Number(pid) } : { applicationName: choice.app };
}

/** Reads "10,20", "10, 20", "(10,20)" and "10 20". Undefined if the text is anything else. */
export function numbersIn(text: string, count: number): number[] | undefined {
  const parts = text
    .replace(/^\s*[([](.*)[)\]]\s*$/, "$1")
    .trim()
    .split(/\s*,\s*|\s+/);
  return parts.length === count && parts.every((part) => /^-?\d{1,9}(\.\d+)?$/.test(part))
    ? parts.map(Number)
    : undefined;
}

export function searchOf({ args, profile, env }: Context<typeof HOST_FLAGS>): Search {
  const [, named] = oneOf(args, "bridge-socket");
  if (named && !args.remote) throw usageError("--bridge-socket and --no-remote cannot go together.");
  return {
    profile,
    only: args.remote ? (named ?? env.PEEKABOO_BRIDGE_SOCKET)?.trim() || undefined : undefined,
    remote: args.remote === true,
    timeoutMs: integerFlag("timeout", args.timeout, 1, MAX_TIMEOUT_MS) ?? DEFAULT_TIMEOUT_MS,
    signal: stopSignal(),
    desktopContext: async () => {
      const { desktopContext } = await import("../../app/desktop.ts");
      const { State } = await import("../../state/state.ts");
      using state = new State(profile, env);
      return desktopContext(state);
    },
  };
}

/** The host is chosen by handshakes alone and then kept, so an action that fails is never repeated on another. */
export async function withHost<T>(
  context: Context<typeof HOST_FLAGS>,
  operations: readonly string[],
  use: (client: BridgeClient, host: string, signal: AbortSignal) => Promise<T>,
): Promise<T> {
  await using held = new AsyncDisposableStack();
  const search = searchOf(context);
  const { client, name } = await takeHost(search, operations, held);
  return await use(client, name, search.signal);
}
