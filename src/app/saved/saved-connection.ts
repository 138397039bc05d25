import type { ConnectionStatus } from "../../api/control-wire.ts";
import { GatewayLink, type LinkTarget } from "../../gateway/link.ts";
import { describeLinkState, type LinkState } from "../../gateway/link-state.ts";
import { operatorParams } from "../../gateway/protocol.ts";
import type { Endpoint } from "../../gateway/socket.ts";
import { settlesWithin, startTimer, unlessAborted } from "../../process/timer.ts";
import type { SavedEntry } from "../../state/saved-gateway-table.ts";
import type { Attempt } from "../attempt.ts";
import type { Vault } from "./vault.ts";

const MAX_WAIT_MS = 310_000;
/** Only the user can cure these, and a Gateway locks out those who keep guessing. */
const FINAL_CODES = new Set(["gateway_auth", "keychain_refused", "secret_lost", "invalid_device_key"]);

export function hasExpired({ expiresAtMs }: SavedEntry): boolean {
  return expiresAtMs !== null && expiresAtMs <= Date.now();
}

/** One entry's connection. It comes back by itself until it is closed, refused or out of date. */
export class SavedConnection {
  status: ConnectionStatus = { state: "disconnected", error: "The Gateway has not answered yet. Still trying." };
  private readonly closing = new AbortController();
  private readonly firstOutcome = Promise.withResolvers<void>();
  private readonly link: GatewayLink;

  constructor(
    private readonly entry: SavedEntry,
    private readonly vault: Vault,
    private readonly endpoint: () => Endpoint,
  ) {
    const { signal } = this.closing;
    this.link = new GatewayLink({ signal, target: () => this.target(), onState: (state) => this.follow(state) });
    if (entry.expiresAtMs === null) return;
    const cancel = startTimer(Math.max(entry.expiresAtMs - Date.now(), 0), () => this.closing.abort());
    signal.addEventListener("abort", cancel);
  }

  /** Waits for the first attempt to end, for as long as the caller does. */
  async settle({ signal, patienceMs }: Attempt): Promise<void> {
    await settlesWithin(unlessAborted(this.firstOutcome.promise, signal), Math.min(patienceMs, MAX_WAIT_MS));
  }

  close(): Promise<void> {
    this.closing.abort();
    return this.link.done;
  }

  private async target(): Promise<LinkTarget> {
    const { entry, vault } = this;
    const { accessToken, ...auth } = await vault.read(entry);
    const device = await vault.device(entry);
    // The expiry timer does not run while the machine sleeps, so look at the clock too.
    if (hasExpired(entry)) this.closing.abort();
    const endpoint = this.endpoint();
    if (accessToken) endpoint.headers = { "CF-Access-Token": accessToken };
    return { endpoint, auth, device, params: operatorParams({ scopes: ["operator.read"] }) };
  }

  private follow(state: LinkState): void {
    if (state.kind === "connecting") return;
    this.firstOutcome.resolve();
    if (state.kind === "connected") this.status = { state: "connected", gatewayVersion: state.version };
    else if (state.kind === "stopped") this.status = { state: "disconnected", error: this.status.error };
    else this.status = { state: "disconnected", error: this.explain(state) };
    if ("error" in state && FINAL_CODES.has(state.error.code)) this.closing.abort();
  }

  private explain(state: LinkState): string {
    const cause = describeLinkState(state);
    const turnedAway = this.entry.auth === "browser" && "error" in state && state.error.code === "gateway_unreachable";
    return turnedAway ? `${cause} If Access has ended your session, reconnect to sign in again.` : cause;
  }
}
