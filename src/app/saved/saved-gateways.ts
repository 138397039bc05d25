import { rmSync } from "node:fs";
import { join } from "node:path";
import type { ConnectionStatus, ControlRequest, GatewayStatus } from "../../api/control-wire.ts";
import { Failure } from "../../base/failure.ts";
import { Judge } from "../../exec/judge.ts";
import type { AccessSession } from "../../gateway/access/token.ts";
import { GatewayResolver } from "../../gateway/resolver.ts";
import type { Endpoint } from "../../gateway/socket.ts";
import { type SavedEntry, SavedGatewayTable } from "../../state/saved-gateway-table.ts";
import type { State } from "../../state/state.ts";
import type { Attempt } from "../attempt.ts";
import type { Identity } from "../identity.ts";
import { type Addition, findEntry, inListOrder, parseAddition } from "./entry.ts";
import { hasExpired, SavedConnection } from "./saved-connection.ts";
import { Vault } from "./vault.ts";

/** The whole list must fit one reply. */
const MAX_ENTRIES = 64;
const EXPIRED = 'The browser sign-in has expired. Sign in again with "openclaw-mac gateway reconnect".';

type Place = Pick<SavedEntry, "id" | "name" | "url" | "tlsFingerprint">;

/**
 * The Gateways besides the primary. Changes must come one at a time. Each writes its secrets under a new name and then
 * switches one row, so a crash leaves the old entry or the new.
 */
export class SavedGateways {
  private readonly state: State;
  private readonly identity: Identity;
  private readonly table: SavedGatewayTable;
  private readonly vault: Vault;
  private readonly signInDir: string;
  private readonly connections = new Map<string, SavedConnection>();
  private stopped = false;

  constructor({ state, identity }: { state: State; identity: Identity }) {
    this.state = state;
    this.identity = identity;
    this.table = new SavedGatewayTable(state.database);
    this.vault = new Vault(identity, this.table);
    this.signInDir = join(state.profile.hostDir, "sign-in");
  }

  async list(): Promise<GatewayStatus[]> {
    return inListOrder(this.table.entries()).map((entry) => {
      const { state, error } = this.connectionOf(entry);
      return statusOf(entry, { state, error });
    });
  }

  async add(request: ControlRequest, attempt: Attempt): Promise<GatewayStatus> {
    const addition = parseAddition(request);
    return this.connect(await this.changing(() => this.save(addition, attempt)), attempt);
  }

  remove(idOrName: string): Promise<{ id: string; removed: true }> {
    return this.changing(async () => {
      const { id } = findEntry(this.table.entries(), idOrName);
      await this.table.delete(id);
      await this.disconnect(id);
      return { id, removed: true };
    });
  }

  async reconnect(idOrName: string, attempt: Attempt): Promise<GatewayStatus> {
    const entry = await this.changing(async () => {
      const found = findEntry(this.table.entries(), idOrName);
      if (found.auth !== "browser") return found;
      const session = await this.signIn(found, attempt);
      if (session) return this.commit(await this.withSession(found, session));
      throw new Failure("operation_failed", `${found.url} no longer asks for a browser sign-in. Add it again.`);
    });
    const status = await this.connect(entry, attempt);
    if (status.connection.state === "connected") return status;
    throw new Failure("operation_failed", status.connection.error ?? "The connection was closed.");
  }

  async stop(): Promise<void> {
    this.stopped = true;
    await Promise.all([...this.connections.keys()].map((id) => this.disconnect(id)));
  }

  /** Afterwards deletes the secrets that this change, or a crash before it, has left without an entry. */
  private async changing<T>(change: () => Promise<T>): Promise<T> {
    this.identity.allowRetry();
    try {
      return await change();
    } finally {
      await this.vault.sweep();
      rmSync(this.signInDir, { recursive: true, force: true });
    }
  }

  private async save({ token, password, ...addition }: Addition, attempt: Attempt): Promise<SavedEntry> {
    const entries = this.table.entries();
    const old = entries.find(({ id }) => id === addition.id);
    if (!old && entries.length >= MAX_ENTRIES)
      throw new Failure("gateway_failed", `At most ${MAX_ENTRIES} Gateways can be saved. Remove one first.`);
    const place = { ...addition, tlsFingerprint: addition.tlsFingerprint ?? old?.tlsFingerprint ?? null };
    const plain = { ...place, subject: null, expiresAtMs: null };
    if (token || password) {
      const revision = await this.vault.write({ token, password });
      return this.commit({ ...plain, ...revision, auth: token ? "token" : "password" });
    }
    const session = place.url.startsWith("wss:") ? await this.signIn(place, attempt) : undefined;
    if (session) return this.commit(await this.withSession(place, session));
    return this.commit(old ? { ...old, ...place } : { ...plain, ...(await this.vault.write(undefined)), auth: "none" });
  }

  private async signIn(place: Place, { signal }: Attempt): Promise<AccessSession | undefined> {
    const endpoint = this.endpointOf(place);
    const { signIn } = await import("../../gateway/access/sign-in.ts");
    const program = { searchPath: new Judge(this.state).searchPath(), env: this.state.env, home: this.signInDir };
    return signIn(endpoint, program, signal);
  }

  private endpointOf({ url, tlsFingerprint }: Place): Endpoint {
    const { profile, env } = this.state;
    return { url, tlsFingerprint: tlsFingerprint ?? undefined, ...GatewayResolver.read(profile, env).forSaved(url) };
  }

  private async withSession(place: Place, { token, subject, expiresAtMs }: AccessSession): Promise<SavedEntry> {
    return { ...place, ...(await this.vault.write({ accessToken: token })), auth: "browser", subject, expiresAtMs };
  }

  /** The old connection ends before the sweep, or it could store a device token that nothing would ever delete. */
  private async commit(entry: SavedEntry): Promise<SavedEntry> {
    await this.table.put(entry);
    await this.disconnect(entry.id);
    return entry;
  }

  private async connect(entry: SavedEntry, attempt: Attempt): Promise<GatewayStatus> {
    await this.disconnect(entry.id);
    if (this.stopped) throw new Failure("stopping", "The app is stopping.");
    const connection = new SavedConnection(entry, this.vault, () => this.endpointOf(entry));
    this.connections.set(entry.id, connection);
    await connection.settle(attempt);
    return statusOf(entry, this.connectionOf(entry));
  }

  private async disconnect(id: string): Promise<void> {
    const connection = this.connections.get(id);
    this.connections.delete(id);
    await connection?.close();
  }

  private connectionOf(entry: SavedEntry): ConnectionStatus {
    if (hasExpired(entry)) return { state: "disconnected", error: EXPIRED };
    return this.connections.get(entry.id)?.status ?? { state: "disconnected" };
  }
}

function statusOf(
  { id, name, url, auth, subject, expiresAtMs }: SavedEntry,
  connection: ConnectionStatus,
): GatewayStatus {
  const status: GatewayStatus = { kind: "remote", id, name, url, auth: auth === "none" ? "token" : auth, connection };
  if (subject === null || expiresAtMs === null) return status;
  const expiresAt = new Date(expiresAtMs).toISOString().replace(/\.\d+Z$/, "Z");
  return { ...status, identity: { provider: "cloudflareAccess", subject, expiresAt } };
}
