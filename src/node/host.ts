import { join } from "node:path";
import { Failure } from "../base/failure.ts";
import { log } from "../base/log.ts";
import type { Command } from "../commands/command.ts";
import { inProcess, systemCommands } from "../commands/system/system.ts";
import { CommandTable } from "../commands/table.ts";
import { Judge } from "../exec/judge.ts";
import { Device } from "../gateway/identity.ts";
import { GatewayLink, type LinkTarget } from "../gateway/link.ts";
import { describeLinkState } from "../gateway/link-state.ts";
import { Keeper } from "../ipc/keeper.ts";
import { acquireLease } from "../ipc/lease.ts";
import { openSecretStore } from "../state/secrets.ts";
import type { State } from "../state/state.ts";
import { nodeDeclaration } from "./declaration.ts";
import { Dispatcher } from "./dispatcher.ts";
import { forwardingToApp } from "./forward.ts";

export interface HostOptions extends Pick<LinkTarget, "endpoint" | "auth"> {
  displayName: string;
  execHost: "app" | "local";
  /** Offers only these commands. */
  only?: readonly string[];
}

function selected(all: Command[], only: readonly string[] | undefined): Command[] {
  const commands = all.filter((command) => only?.includes(command.name) ?? true);
  const missing = only?.filter((name) => !all.some((command) => command.name === name)) ?? [];
  const offered = `This host offers ${all.map((command) => command.name).join(", ")}.`;
  if (commands.length === 0) throw new Failure("usage", `--commands names no command. ${offered}`);
  if (missing.length > 0) log.warn(`Not available: ${missing.join(", ")}. ${offered}`);
  return commands;
}

/** Runs the headless node host until `stop` aborts, or the Gateway refuses its credentials. */
export async function runNodeHost(state: State, options: HostOptions, stop: AbortSignal): Promise<void> {
  const judge = new Judge(state);
  const executor =
    options.execHost === "app" ? undefined : new (await import("./local-executor.ts")).LocalExecutor(judge);
  const runner = executor ? inProcess(executor) : forwardingToApp(state);
  const offered = selected(systemCommands(judge, runner), options.only);
  const table = new CommandTable(offered, {
    origin: "node-host",
    audit: state.audit,
    settings: state.settings.current,
  });
  const params = nodeDeclaration(options.displayName, offered, judge.searchPath());

  // A second connection with the same key would take over the calls of the first.
  const lease = acquireLease(join(state.profile.hostDir, "node-host.lock"));
  try {
    using _serving = state.serve("node-host");
    using keeper = new Keeper([lease], state.profile.home);
    // Never the Keychain: nobody is there to answer its dialog.
    const device = await Device.load(openSecretStore("file", state.profile), "node-host");
    const dispatcher = new Dispatcher(table);
    const refused = new AbortController();
    let lastNotice = "";
    const link = new GatewayLink({
      signal: AbortSignal.any([stop, refused.signal, keeper.lost]),
      target: () => ({ endpoint: options.endpoint, auth: options.auth, device, params }),
      onConnection: (connection) => dispatcher.attach(connection, options.endpoint),
      onState(linkState) {
        if (linkState.kind === "unauthorized")
          return refused.abort(new Failure("gateway_auth", linkState.error.message));
        const notice = describeLinkState(linkState);
        if (notice !== lastNotice && !refused.signal.aborted) log.info(notice);
        lastNotice = notice;
      },
    });
    log.info(`Node ${device.id}. The first time, approve its commands on the Gateway: openclaw nodes pending`);
    await link.done;
    await dispatcher.drain();
    refused.signal.throwIfAborted();
    keeper.lost.throwIfAborted();
  } finally {
    await executor?.stop();
    lease.release();
  }
}
