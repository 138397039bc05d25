import { join } from "node:path";
import { Failure } from "../base/failure.ts";
import { log } from "../base/log.ts";
import type { Device } from "../gateway/identity.ts";
import { GatewayLink } from "../gateway/link.ts";
import { describeLinkState } from "../gateway/link-state.ts";
import { Keeper } from "../ipc/keeper.ts";
import { acquireLease } from "../ipc/lease.ts";
import type { State } from "../state/state.ts";
import { nodeDeclaration } from "./declaration.ts";
import { Dispatcher } from "./dispatcher.ts";
import type { HostTarget } from "./host-target.ts";
import { nodeHostOffers, type OfferOptions } from "./offers.ts";

export interface HostOptions extends Omit<HostTarget, "gateway">, OfferOptions {
  displayName: string;
  instanceId?: string;
  /** Called once this is the profile's only node host, and is about to connect. */
  begin(): Promise<Device>;
}

/** Runs the headless node host until `stop` aborts, or the Gateway refuses its credentials. */
export async function runNodeHost(state: State, options: HostOptions, stop: AbortSignal): Promise<void> {
  const offers = await nodeHostOffers(state, options);
  const params = nodeDeclaration(options.displayName, offers.commands, offers.pathEnv);
  params.client.instanceId = options.instanceId;

  // A second connection with the same key would take over the calls of the first.
  const lease = acquireLease(join(state.profile.hostDir, "node-host.lock"));
  try {
    using _serving = state.serve("node-host");
    using keeper = new Keeper([lease], state.profile.home);
    const device = await options.begin();
    let tokenFirst = options.authIsStored && (await device.token(options.endpoint.url, "node")) !== undefined;
    const dispatcher = new Dispatcher(offers.table);
    const refused = new AbortController();
    let lastNotice = "";
    const link: GatewayLink = new GatewayLink({
      signal: AbortSignal.any([stop, refused.signal, keeper.lost]),
      target: () => ({ endpoint: options.endpoint, auth: tokenFirst ? {} : options.auth, device, params }),
      // With a list of commands, upstream publishes no skills, tools or statistics.
      onConnection: (connection) =>
        dispatcher.attach(connection, options.endpoint, options.only ? [] : params.commands),
      onState(linkState) {
        if (linkState.kind === "unauthorized" && tokenFirst) {
          tokenFirst = false;
          return link.reconnect();
        }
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
    await offers.stop();
    lease.release();
  }
}
