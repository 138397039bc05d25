import { Client, SdkError, SdkErrorCode, StreamableHTTPClientTransport, type Tool } from "@modelcontextprotocol/client";
import { CfWorkerJsonSchemaValidator } from "@modelcontextprotocol/client/validators/cf-worker";
import { Failure, messageOf } from "../../../base/failure.ts";
import { log } from "../../../base/log.ts";
import { MASK, maskSecrets } from "../../../base/secrets.ts";
import { VERSION } from "../../../base/version.ts";
import { settlesWithin, unlessAborted } from "../../../process/timer.ts";
import type { State } from "../../../state/state.ts";
import { keepTrying } from "../keep-trying.ts";
import { passesFilter, type ServerEntry } from "./entry.ts";
import { httpTransport } from "./http.ts";
import { payloadOf } from "./result.ts";
import { SupervisedTransport } from "./stdio.ts";

/** Upstream's. */
const LIMITS = { connectMs: 30_000, listMs: 60_000, callMs: 120_000, pages: 128, errorLength: 1024 };
const GOODBYE_MS = 1000;
/** A shorter value is a setting rather than a secret. */
const MIN_SECRET_LENGTH = 8;

/** A name that two tools share calls neither for sure, and a task is no single call. */
function usableAmong(tools: readonly Tool[], { toolFilter }: ServerEntry): Tool[] {
  const byName = Map.groupBy(tools, ({ name }) => name.trim());
  return [...byName]
    .filter(([name, named]) => name && named.length === 1 && passesFilter(toolFilter, name))
    .flatMap(([name, named]) => named.map((tool) => ({ ...tool, name })))
    .filter(({ execution }) => execution?.taskSupport !== "required");
}

/** One MCP server, which is started or dialled again whenever it is lost. */
export class McpServer {
  /** Empty while it is not connected. */
  tools: readonly Tool[] = [];
  private session: { client: Client; lost: AbortSignal } | undefined;
  private readonly stopping = new AbortController();
  private readonly ended: Promise<void>;

  constructor(
    readonly name: string,
    private readonly entry: ServerEntry,
    private readonly state: State,
    private readonly onTools: () => void,
  ) {
    const explain = (error: unknown): string => `MCP server ${name} is unavailable: ${this.describe(error)}`;
    this.ended = keepTrying(() => this.serve(), explain, this.stopping.signal);
  }

  get isConnected(): boolean {
    return this.session !== undefined;
  }

  async call(tool: string, args: Record<string, unknown>, signal: AbortSignal): Promise<object> {
    const { client, lost } = this.session as NonNullable<typeof this.session>;
    const timeout = Math.min(this.entry.requestTimeoutMs ?? LIMITS.callMs, LIMITS.callMs);
    try {
      return payloadOf(
        await unlessAborted(client.callTool({ name: tool, arguments: args }, { signal, timeout }), lost),
      );
    } catch (error) {
      signal.throwIfAborted();
      if (lost.aborted)
        throw new Failure("MCP_SERVER_UNAVAILABLE", `MCP server "${this.name}" disconnected. The tool may have run.`);
      const isLate = error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;
      throw new Failure(isLate ? "MCP_TOOL_TIMEOUT" : "MCP_TOOL_ERROR", this.describe(error));
    }
  }

  stop(): Promise<void> {
    this.stopping.abort();
    return this.ended;
  }

  /** One session, from its start until it is lost. */
  private async serve(): Promise<never> {
    const { name, entry, state } = this;
    const loss = new AbortController();
    const lost = AbortSignal.any([loss.signal, this.stopping.signal]);
    const onLost = (cause: unknown): void => loss.abort(cause);
    const transport =
      entry.transport === "stdio"
        ? new SupervisedTransport(name, entry, state, onLost)
        : httpTransport(entry, state.profile.home, onLost);
    let change = Promise.withResolvers<void>();
    const client = new Client(
      { name: "openclaw-node-host", version: VERSION },
      {
        // The default one generates code, which our binaries cannot.
        jsonSchemaValidator: new CfWorkerJsonSchemaValidator(),
        listMaxPages: LIMITS.pages,
        listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged: () => change.resolve() } },
      },
    );
    const within = <T>(timeout: number, work: (options: { timeout: number }) => Promise<T>): Promise<T> => {
      const timer = setTimeout(onLost, timeout, new Error(`it did not answer within ${timeout} ms`));
      return unlessAborted(work({ timeout }), lost).finally(() => clearTimeout(timer));
    };
    try {
      await within(entry.connectionTimeoutMs ?? LIMITS.connectMs, (options) => client.connect(transport, options));
      // Any earlier, it would hide why the handshake failed.
      client.onclose = () => onLost(new Error("it closed the connection"));
      for (;;) {
        change = Promise.withResolvers();
        const { tools } = await within(entry.requestTimeoutMs ?? LIMITS.listMs, (options) =>
          client.listTools(undefined, { ...options, cacheMode: "refresh" }),
        );
        const usable = usableAmong(tools, entry);
        if (!this.session) log.info(`MCP server ${name} is connected, with ${usable.length} tools.`);
        this.session = { client, lost };
        this.setTools(usable);
        await unlessAborted(change.promise, lost);
      }
    } finally {
      this.session = undefined;
      this.setTools([]);
      if (transport instanceof StreamableHTTPClientTransport && !loss.signal.aborted)
        await settlesWithin(transport.terminateSession(), GOODBYE_MS);
      await transport.close();
    }
  }

  private setTools(tools: readonly Tool[]): void {
    this.tools = tools;
    this.onTools();
  }

  /** An error may quote the server, which may quote what it was given. */
  private describe(error: unknown): string {
    const { url = "", headers, env } = this.entry;
    const status = error instanceof SdkError && Object(error.data).status;
    const message = messageOf(error).replace(
      /(?<=Error POSTing to endpoint[^:]*):.*/s,
      status ? ` (HTTP ${status})` : "",
    );
    const secrets = [url, ...Object.values({ ...headers, ...env }).flatMap((value) => [value, ...value.split(" ")])];
    const masked = secrets
      .filter((secret) => secret.length >= MIN_SECRET_LENGTH)
      .reduce((text, secret) => text.replaceAll(secret, MASK), message);
    return maskSecrets(masked.slice(0, 8 * LIMITS.errorLength))
      .slice(0, LIMITS.errorLength)
      .toWellFormed();
  }
}
