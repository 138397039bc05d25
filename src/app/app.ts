import { once } from "node:events";
import { type Operation, serveOperations } from "../api/operation-server.ts";
import { SOCKETS } from "../api/operations.ts";
import { messageOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import { fileCommands } from "../commands/files/files.ts";
import { hostConfigured } from "../commands/hosted/hosted.ts";
import { notifyWithoutWindow } from "../commands/system/notify-windowless.ts";
import { inProcess, systemCommands } from "../commands/system/system.ts";
import { CommandTable } from "../commands/table.ts";
import type { Desktop, MenuBar } from "../desktop/desktop.ts";
import { InputQueue } from "../desktop/input-queue.ts";
import type { MainThread } from "../desktop/macos/threads/main-thread.ts";
import { openDesktop } from "../desktop/open.ts";
import { controlTokenClaim } from "../ipc/control-token.ts";
import { Keeper } from "../ipc/keeper.ts";
import { ownTeamOnly } from "../ipc/peer-team.ts";
import type { State } from "../state/state.ts";
import { adminOperations } from "./admin.ts";
import { AppBridge } from "./bridge.ts";
import { controlOperations } from "./control-operations.ts";
import { desktopContext } from "./desktop.ts";
import { ExecServer } from "./exec-server.ts";
import { setUpExecution } from "./execution.ts";
import { Identity } from "./identity.ts";
import { AppNode } from "./node/app-node.ts";
import { Primary } from "./primary/primary.ts";
import { GatewayApprovals } from "./prompts/gateway-approvals.ts";
import { SavedGateways } from "./saved/saved-gateways.ts";
import { ScreenUse, watchPauseKey } from "./screen-use.ts";

export interface AppOptions {
  /** No windows. */
  headless: boolean;
  /** Never starts a Gateway. */
  attachOnly: boolean;
  /** On macOS, the way to AppKit. */
  main?: MainThread;
}

/** Runs the app until `signal` aborts or the owner quits. Throws "lease_held" when another copy serves this profile. */
export async function runApp(
  state: State,
  { headless, attachOnly, main }: AppOptions,
  signal: AbortSignal,
): Promise<void> {
  const quit = new AbortController();
  await using running = new AsyncDisposableStack();
  const context = desktopContext(state);
  const desktop = headless ? undefined : await openDesktop(context, main);
  running.defer(() => desktop?.close());
  const inputQueue = new InputQueue(desktop?.input);
  running.defer(() => inputQueue.stop());

  const execution = setUpExecution(state, desktop, inputQueue);
  const { judge, executor, ask, prompts, answered, pause } = execution;
  running.use(pause);
  running.defer(() => prompts.stop());
  const devices = desktop
    ? (await import("../commands/devices.ts")).deviceCommands({ ...context, desktop, inputQueue })
    : notifyWithoutWindow(state);
  const oversight = {
    audit: state.audit,
    unlessPaused: pause.guard,
    settings: context.settings,
    onSettingsChange: (changed: () => void) => state.settings.onChange(changed),
    indicate: desktop && running.use(new ScreenUse(desktop)).begin,
  };
  const hosted = hostConfigured({ state, judge, pause });
  running.defer(hosted.stop);
  const files = fileCommands({ state, judge, executor });
  const commands = new CommandTable(
    [...systemCommands(judge, inProcess(executor)), ...files, ...hosted.commands, ...devices],
    {
      ...oversight,
      track: (work) => pause.track(work()),
      desktop,
      origin: "app-node",
    },
  );
  const admit = await ownTeamOnly(() => state.settings.current()["peers.requireTeam"]);
  running.use(state.serve("app"));
  const execSocket = await new ExecServer(state.approvals, executor, ask, admit).listen();
  running.defer(execSocket.stop);

  // Filled in once all leases are ours, so that a second copy starts no tunnel and no Gateway.
  const control: Record<string, Operation> = {};
  const controlSocket = serveOperations("control", state.profile, control, admit);
  running.defer(controlSocket.stop);
  const admin: Record<string, Operation> = {};
  const adminSocket = serveOperations("admin", state.profile, admin, admit);
  running.defer(adminSocket.stop);
  const token = controlTokenClaim(SOCKETS.control.pathIn(state.profile.profileDir));
  const keeper = running.use(new Keeper([execSocket, controlSocket, adminSocket, token], state.profile.home));
  const stop = AbortSignal.any([signal, quit.signal, keeper.lost]);
  const identity = new Identity(state);
  const primary = new Primary({ state, identity, attachOnly });
  pause.onChange(() => primary.pause(pause.active));
  if (pause.active) primary.pause(true);
  const approvals = new GatewayApprovals({ judge, identity, primary, prompts, answered, desktop });
  running.defer(() => approvals.stop());
  const saved = new SavedGateways({ state, identity });
  const node = new AppNode({ judge, identity, primary, commands, permissions: desktop?.permissions });
  Object.assign(control, controlOperations(state.profile.name, primary, saved, node));
  const equipment = { ...context, desktop, inputQueue };
  Object.assign(admin, adminOperations(execution, node, equipment, commands, primary, hosted));
  running.defer(watchPauseKey(desktop, pause, inputQueue));
  const showMenu = async (bar: MenuBar, { permissions, notifications }: Desktop): Promise<void> => {
    const [{ MenuController }, { Service }] = await Promise.all([
      import("./menu/controller.ts"),
      import("../service/service.ts"),
    ]);
    if (stop.aborted) return;
    const login = new Service("app", state.profile, state.env);
    const parts = { bar, state, permissions, notifications, primary, node, pause, prompts, login };
    const menu = new MenuController({ ...parts, quit: () => quit.abort() });
    running.defer(() => menu.stop());
  };
  if (desktop?.menuBar) await showMenu(desktop.menuBar, desktop);
  desktop?.onMenuBar?.((bar) =>
    showMenu(bar, desktop).catch((error: unknown) => log.warn(`There is no menu: ${messageOf(error)}`)),
  );
  const bridge = new AppBridge(state, desktop, inputQueue, pause, oversight);
  running.defer(() => bridge.stop());
  await bridge.start();

  log.info("Ready.");
  if (!stop.aborted) await once(stop, "abort");
  log.info("Stopping.");
  keeper[Symbol.dispose]();
  // The control lease goes last: a successor must not find our tunnel or our Gateway still on their ports.
  const commandsEnded = Promise.all([execSocket.stop(), node.stop()]).finally(() => executor.stop());
  await Promise.all([commandsEnded, adminSocket.stop(), bridge.stop(), primary.stop(), saved.stop()]);
  keeper.lost.throwIfAborted();
}
