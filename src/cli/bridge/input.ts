// The bridge commands that click and type.
import { messageOf } from "../../base/failure.ts";
import type { BridgeClient } from "../../bridge/client/client.ts";
import { LOCAL } from "../../bridge/client/hosts.ts";
import { type Aim, renewSnapshot } from "../../bridge/client/snapshot.ts";
import { bringForward } from "../../bridge/client/windows.ts";
import { parseChord } from "../../desktop/chords.ts";
import { integerFlag, usageError } from "../grammar/arguments.ts";
import { type Context, command, type Flags, option, toggle } from "../grammar/command.ts";
import { jsonLine } from "../output.ts";
import { chosenWindow, HOST_FLAGS, numbersIn, oneOf, WINDOW_FLAGS, withHost } from "./host.ts";

const MAX_STDIN_BYTES = 1024 * 1024;
const MAX_DELAY_MS = 10_000;
/** Added to the time limit for each character, besides --delay. */
const TYPING_ALLOWANCE_MS = 50;
const HOLD_MS = 50;

const INPUT_FLAGS = { ...WINDOW_FLAGS, ...HOST_FLAGS } as const satisfies Flags;
const ELEMENT_FLAGS = {
  on: option("id", 'This element, from "bridge see"'),
  id: option("id", "The same as --on"),
  snapshot: option("id", "The snapshot that holds it (the latest)"),
} as const satisfies Flags;

/** Takes a host, brings the chosen window forward, and has `send` act, with the snapshot that `aim` needs. */
function act(
  context: Context<typeof INPUT_FLAGS>,
  operations: string[],
  aim: Aim,
  send: (client: BridgeClient, snapshotId: string | undefined) => Promise<unknown>,
): Promise<void> {
  const choice = chosenWindow(context.args);
  const needed = [...operations, ...(choice ? ["listWindows", "focusWindow", "getFocusedWindow"] : [])];
  return withHost(context, needed, async (client, host, signal) => {
    if (choice) await bringForward(client, choice, signal);
    await send(client, host === LOCAL ? await renewSnapshot(client, context.profile, aim) : aim.snapshotId);
    if (context.json) console.log(jsonLine({ ok: true, host }));
  });
}

export const click = command({
  description: "Click a point, an element by its id, or an element by its text",
  examples: ["bridge click 200,140", "bridge click --on elem_9", 'bridge click "Save" --app Notes'],
  args: {
    target: { type: "positional", required: false, description: "X,Y, or text to find in the window" },
    coords: option("x,y", "This point"),
    query: option("text", "This text, even if it looks like a point"),
    ...ELEMENT_FLAGS,
    double: toggle("Click twice"),
    right: toggle("Use the right button"),
    ...INPUT_FLAGS,
  },
  async run(context) {
    const { args } = context;
    const [flag, value] = oneOf(args, "coords", "query", "on", "id");
    const typed = (value ?? args.target)?.trim();
    if (!typed || (flag && args.target !== undefined)) throw usageError("Give one of X,Y, a text or --on ID.");
    const [x, y] = (flag === "coords" || !flag ? numbersIn(typed, 2) : undefined) ?? [];
    if (flag === "coords" && x === undefined) throw usageError("--coords takes X,Y.");
    const [clickType = "single"] = oneOf(args, "double", "right");
    const kind = flag === "on" || flag === "id" ? "elementId" : "query";
    const target = x === undefined ? { kind, value: typed } : { kind: "coordinates", x, y };
    const aim =
      x === undefined
        ? { snapshotId: oneOf(args, "snapshot")[1]?.trim(), elementId: kind === "query" ? undefined : typed }
        : {};
    return act(context, ["click"], aim, (client, snapshotId) =>
      client.call("click", { target, clickType, snapshotId }, "ok"),
    );
  },
});

/** Drops a BOM, and the last line end, which would press Return. */
async function textFromStdin(): Promise<string> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of Bun.stdin.stream()) {
    length += chunk.length;
    if (length > MAX_STDIN_BYTES) throw usageError("The text on stdin is over 1 MiB.");
    chunks.push(chunk);
  }
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks));
    return text.replaceAll("\r\n", "\n").replace(/\n$/, "");
  } catch {
    throw usageError("The text on stdin is not UTF-8.");
  }
}

export const type = command({
  description: "Type text into the focused field, or into an element",
  examples: ['bridge type "Hello" --on elem_4 --clear', "bridge type --stdin --return"],
  args: {
    text: { type: "positional", required: false, description: 'Put it after "--" if it starts with a dash' },
    stdin: toggle("Read the text from stdin, which other processes cannot see"),
    ...ELEMENT_FLAGS,
    clear: toggle("Empty the field first"),
    return: toggle("Press Return afterwards"),
    delay: option("ms", "Between characters (0)"),
    ...INPUT_FLAGS,
  },
  async run(context) {
    const { args } = context;
    if (args.stdin ? args.text !== undefined : args.text === undefined && !args.clear)
      throw usageError("Give either TEXT or --stdin.");
    const elementId = oneOf(args, "on", "id")[1]?.trim();
    const aim = elementId ? { elementId, snapshotId: oneOf(args, "snapshot")[1]?.trim() } : {};
    const typingDelay = integerFlag("delay", args.delay, 0, MAX_DELAY_MS) ?? 0;
    const text = args.stdin ? await textFromStdin() : (args.text ?? "");
    return act(context, args.return ? ["type", "hotkey"] : ["type"], aim, async (client, snapshotId) => {
      const payload = { text, target: elementId, clearExisting: args.clear === true, typingDelay, snapshotId };
      await client.call("type", payload, "ok", text.length * (typingDelay + TYPING_ALLOWANCE_MS));
      if (args.return) await client.call("hotkey", { keys: "return", holdDuration: HOLD_MS }, "ok");
    });
  },
});

export const hotkey = command({
  description: "Press keys together",
  examples: ["bridge hotkey cmd+shift+t", 'bridge hotkey "cmd,s" --app Notes'],
  args: {
    chord: { type: "positional", required: false, description: "Keys, joined by +, commas or spaces" },
    keys: option("keys", "The same as CHORD"),
    "hold-duration": option("ms", `How long they stay down (${HOLD_MS})`),
    ...INPUT_FLAGS,
  },
  async run(context) {
    const { args } = context;
    const keys = (args.chord ?? args.keys)?.trim();
    if (!keys || (args.chord && args.keys)) throw usageError('Give the keys once, as in "cmd+shift+t".');
    try {
      parseChord(keys);
    } catch (error) {
      throw usageError(`Cannot press that: ${messageOf(error)}`);
    }
    const holdDuration = integerFlag("hold-duration", args["hold-duration"], 0, MAX_DELAY_MS) ?? HOLD_MS;
    return act(context, ["hotkey"], {}, (client) => client.call("hotkey", { keys, holdDuration }, "ok", holdDuration));
  },
});
