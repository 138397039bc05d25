import { once } from "node:events";
import type { ToolDescriptor } from "../../../api/admin-wire.ts";
import { Failure, messageOf } from "../../../base/failure.ts";
import { log } from "../../../base/log.ts";
import { configReader } from "../../../state/config/reader.ts";
import { readText } from "../../../state/files/text.ts";
import { eventually } from "../../../state/files/waiting.ts";
import { FileWatcher } from "../../../state/files/watcher.ts";
import type { Pause } from "../../../state/pause.ts";
import type { State } from "../../../state/state.ts";
import { enabledServers, hostedConfigSchema } from "../config.ts";
import { catalogOf } from "./catalog.ts";
import { readEntry } from "./entry.ts";
import { McpServer } from "./server.ts";

/** Keeps the servers of openclaw.json running, unless the owner has paused this machine. */
export class McpServers {
  /** By name. One whose entry is faulty has no server. */
  private readonly configured = new Map<string, { entry: unknown; server?: McpServer }>();
  private readonly listeners = new Set<(tools: ToolDescriptor[]) => void>();
  private readonly watcher = new FileWatcher(() => this.update());
  private readonly readConfig: () => Parameters<typeof enabledServers>[0];
  private catalog: ToolDescriptor[] = [];
  private updated = Promise.resolve();
  private isStopped = false;

  constructor(private readonly context: { state: State; pause: Pause }) {
    const { profile, env } = context.state;
    this.readConfig = configReader(profile, env, hostedConfigSchema, (path) => {
      this.watcher.add(path);
      return readText(path);
    });
    context.pause.onChange(() => void context.pause.track(this.update()));
  }

  /** Starts the servers, and tells of their tools now and at each change, until the signal aborts. */
  async follow(listener: (tools: ToolDescriptor[]) => void, signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    void this.update();
    this.listeners.add(listener);
    listener(this.catalog);
    await once(signal, "abort");
    this.listeners.delete(listener);
  }

  async call(name: string, tool: string, args: Record<string, unknown>, signal: AbortSignal): Promise<object> {
    const server = this.configured.get(name)?.server;
    if (!server?.isConnected) throw new Failure("MCP_SERVER_UNAVAILABLE", `MCP server "${name}" is unavailable`);
    if (!this.catalog.some(({ mcp }) => mcp.server === name && mcp.tool === tool))
      throw new Failure("MCP_TOOL_UNAVAILABLE", `MCP tool "${tool}" is unavailable on server "${name}"`);
    return server.call(tool, args, signal);
  }

  stop(): Promise<void> {
    this.isStopped = true;
    this.watcher.close();
    return this.update();
  }

  /** One at a time, so that a server has ended before its successor starts. */
  private update(): Promise<void> {
    this.updated = this.updated
      .then(() => this.reconcile())
      .catch((error: unknown) => log.warn(`The MCP servers stay as they are: ${messageOf(error)}`));
    return this.updated;
  }

  private async reconcile(): Promise<void> {
    const isOff = (): boolean => this.isStopped || this.context.pause.active;
    const wanted = new Map(await eventually(() => (isOff() ? [] : enabledServers(this.readConfig()))));
    const outdated = [...this.configured].filter(([name, { entry }]) => !Bun.deepEquals(entry, wanted.get(name)));
    for (const [name] of outdated) this.configured.delete(name);
    await Promise.all(outdated.map(([, { server }]) => server?.stop()));
    for (const [name, entry] of isOff() ? [] : wanted)
      this.configured.getOrInsertComputed(name, () => ({ entry, server: this.start(name, entry) }));
  }

  private start(name: string, entry: unknown): McpServer | undefined {
    try {
      return new McpServer(name, readEntry(name, entry), this.context.state, () => this.publish());
    } catch (error) {
      log.warn(`Skipped nodeHost.mcp.servers.${name} in openclaw.json: ${messageOf(error)}.`);
      return undefined;
    }
  }

  private publish(): void {
    const listed = [...this.configured].flatMap(
      ([name, { server }]) => server?.tools.map((tool) => ({ server: name, tool })) ?? [],
    );
    const catalog = catalogOf(listed);
    if (Bun.deepEquals(catalog, this.catalog)) return;
    if (catalog.length < listed.length)
      log.warn(`The Gateway takes only ${catalog.length} of ${listed.length} MCP tools. Choose some with toolFilter.`);
    this.catalog = catalog;
    for (const listener of this.listeners) listener(catalog);
  }
}
