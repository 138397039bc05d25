import { Failure } from "../base/failure.ts";
import { log } from "../base/log.ts";
import { type Command, lazyCommand, type Offer } from "../commands/command.ts";
import { FORWARDABLE } from "../commands/forwardable.ts";
import { MCP_CALL } from "../commands/hosted/mcp/offer.ts";
import { publisher } from "../commands/hosted/publish.ts";
import { canNotifyWithoutWindow, NOTIFY } from "../commands/system/notify-windowless.ts";
import { CommandTable } from "../commands/table.ts";
import { searchPathOf } from "../state/search-path.ts";
import type { State } from "../state/state.ts";
import type { LocalExecutor } from "./local-executor.ts";

/** The node host handles these itself, and forwards what they run over the exec socket. */
const SYSTEM: readonly Offer[] = [
  { name: "system.run", effect: "runs" },
  { name: "system.run.prepare", effect: "runs" },
  { name: "system.which", effect: "reads-setup" },
  { name: "system.execApprovals.get", effect: "reads-setup" },
  { name: "system.execApprovals.set", effect: "changes-policy" },
];

export interface OfferOptions {
  execHost: "app" | "local";
  /** Offers only these commands. */
  only?: readonly string[];
}

export interface Offers {
  table: CommandTable;
  commands: Command[];
  /** Where commands are looked for. */
  pathEnv: string;
  /** Ends what commands have left running in this process. */
  stop(): Promise<void>;
}

/** Nothing but names is loaded before the first call. */
function forwarding(state: State): Command[] {
  let system: Promise<Command[]> | undefined;
  const loadSystem = async (): Promise<Command[]> => {
    const [{ systemCommands }, { Judge }, { forwardingToApp }] = await Promise.all([
      import("../commands/system/system.ts"),
      import("../exec/judge.ts"),
      import("./forward.ts"),
    ]);
    return systemCommands(new Judge(state), forwardingToApp(state));
  };
  const loadOnce = (): Promise<Command[]> => {
    system ??= loadSystem();
    return system;
  };
  const publish = publisher(state, async (listener, signal) =>
    (await import("./app-tools.ts")).followAppTools(state, listener, signal),
  );
  return [
    ...SYSTEM.map((offer) => lazyCommand(offer, loadOnce)),
    ...FORWARDABLE.map((offer) => ({
      ...lazyCommand(offer, async () => [(await import("./perform-in-app.ts")).performedInApp(offer, state)]),
      ...(offer === MCP_CALL && { attach: publish }),
      forwarded: true,
      unsupported: offer === NOTIFY && process.platform !== "darwin" && !canNotifyWithoutWindow(state),
    })),
  ];
}

async function localExecutor(state: State): Promise<LocalExecutor> {
  const [{ LocalExecutor }, { Judge }] = await Promise.all([import("./local-executor.ts"), import("../exec/judge.ts")]);
  return new LocalExecutor(new Judge(state));
}

function selected(known: Command[], only: readonly string[] | undefined): Command[] {
  const all = known.filter(({ unsupported }) => !unsupported);
  const commands = all.filter((command) => only?.includes(command.name) ?? true);
  const missing = only?.filter((name) => !all.some((command) => command.name === name)) ?? [];
  const offered = `This host offers ${all.map((command) => command.name).join(", ")}.`;
  if (commands.length === 0)
    throw new Failure(
      "usage",
      `--commands, given now or earlier, names no command. ${offered} --all-commands forgets the list.`,
    );
  if (missing.length > 0) log.warn(`Not available: ${missing.join(", ")}. ${offered}`);
  return commands;
}

/** What the node host offers: through the app, or by itself. */
export async function nodeHostOffers(state: State, { execHost, only }: OfferOptions): Promise<Offers> {
  const local = execHost === "local" ? await localExecutor(state) : undefined;
  const stop = async (): Promise<void> => local?.stop();
  try {
    const table = new CommandTable(selected(local?.commands() ?? forwarding(state), only), {
      ...local?.oversight,
      origin: "node-host",
      audit: state.audit,
      settings: state.settings.current,
    });
    return { table, commands: table.offered(), pathEnv: searchPathOf(state), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
