import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { type JSONRPCMessage, ReadBuffer, serializeMessage, type Transport } from "@modelcontextprotocol/client";
import { log } from "../../../base/log.ts";
import { wordSet } from "../../../base/word-set.ts";
import { isWithheld, type Variables } from "../../../policy/environment.ts";
import { type Supervised, spawnSupervised } from "../../../process/supervisor.ts";
import { settlesWithin } from "../../../process/timer.ts";
import { expandHome } from "../../../state/profile.ts";
import { searchPathOf } from "../../../state/search-path.ts";
import type { State } from "../../../state/state.ts";
import type { ServerEntry } from "./entry.ts";

/** What a server has to end by itself once its input is closed, and to finish its output once it has exited. */
const GRACE_MS = 500;
const KEPT_ERROR_LENGTH = 4096;

const INHERITED = ["HOME", "LOGNAME", "SHELL", "TERM", "USER"];
/** No command inherits these, but a server's entry may set them. */
const CREDENTIALS = wordSet(`
  AMQP_URL AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SECURITY_TOKEN AWS_SESSION_TOKEN AZURE_CLIENT_ID AZURE_CLIENT_SECRET
  DATABASE_URL GH_TOKEN GITHUB_TOKEN GITLAB_TOKEN MONGODB_URI NODE_AUTH_TOKEN NPM_TOKEN REDIS_URL`);
/** `npx` and `uvx` run a server out of their cache, and a confined command can change the usual one. */
const CACHES = { npm_config_cache: "npm", UV_CACHE_DIR: "uv" };

function environmentOf(name: string, { env }: ServerEntry, state: State): Variables {
  const isBlocked = (key: string): boolean => isWithheld(key.toUpperCase()) && !CREDENTIALS.has(key.toUpperCase());
  const blocked = Object.keys(env).filter(isBlocked);
  if (blocked.length > 0) log.warn(`MCP server ${name} starts without ${blocked.join(", ")}, which no entry may set.`);
  const given = new Set(Object.keys(env).map((key) => key.toUpperCase()));
  const caches = Object.entries(CACHES).filter(([key]) => !given.has(key.toUpperCase()));
  return Object.fromEntries([
    ...INHERITED.flatMap((key) => (state.env[key] === undefined ? [] : [[key, state.env[key]]])),
    ...caches.map(([key, folder]) => [key, join(state.profile.hostDir, "mcp-cache", folder)]),
    ["PATH", searchPathOf(state)],
    ...Object.entries(env).filter(([key]) => !isBlocked(key)),
  ]);
}

/** The SDK's framing over a child of our supervisor, which so ends however we do. */
export class SupervisedTransport implements Transport {
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  private child: Supervised<"pipe", "pipe", "pipe"> | undefined;
  private closing: Promise<void> | undefined;
  private errorOutput = "";

  /** `onLost` is told why the server can no longer be used. */
  constructor(
    private readonly name: string,
    private readonly entry: ServerEntry,
    private readonly state: State,
    private readonly onLost: (cause: unknown) => void,
  ) {}

  async start(): Promise<void> {
    const { command = "", args, workingDirectory, cwd: given = workingDirectory } = this.entry;
    const { home } = this.state.profile;
    const cwd = resolve(home, expandHome(given || ".", home));
    if (!existsSync(cwd)) throw new Error(`its directory ${cwd} does not exist`);
    const env = environmentOf(this.name, this.entry, this.state);
    const streams = { stdin: "pipe", stdout: "pipe", stderr: "pipe" } as const;
    const child = spawnSupervised([expandHome(command, home), ...args], { cwd, env, ...streams });
    this.child = child;
    const read = Promise.all([this.receive(child.stdout), this.keepEnd(child.stderr)]).catch(this.onLost);
    void child.exited.then(async ({ exitCode, signal }) => {
      await settlesWithin(read, GRACE_MS);
      const lastWords = this.errorOutput.trim().split("\n").slice(-12).join(" | ");
      this.onLost(new Error(`it ended with ${signal ?? `status ${exitCode}`}${lastWords && `: ${lastWords}`}`));
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    try {
      await Promise.all([this.child?.stdin.write(serializeMessage(message)), this.child?.stdin.flush()]);
    } catch {
      // It has ended, and its exit tells more than a broken pipe.
    }
  }

  close(): Promise<void> {
    this.closing ??= this.end();
    return this.closing;
  }

  private async end(): Promise<void> {
    const { child } = this;
    if (child) {
      const closeInput = async (): Promise<unknown> => child.stdin.end();
      await settlesWithin(Promise.allSettled([closeInput(), child.exited]), GRACE_MS);
      await child.stop();
    }
    this.onclose?.();
  }

  private async receive(output: ReadableStream<Uint8Array>): Promise<void> {
    const buffer = new ReadBuffer();
    const next = (): JSONRPCMessage | null => {
      for (;;) {
        try {
          return buffer.readMessage();
        } catch {
          // Some servers print their log as JSON among the messages.
        }
      }
    };
    for await (const chunk of output) {
      buffer.append(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length));
      for (let message = next(); message; message = next()) this.onmessage?.(message);
    }
  }

  private async keepEnd(output: ReadableStream<Uint8Array>): Promise<void> {
    const decoder = new TextDecoder();
    for await (const chunk of output)
      this.errorOutput = (this.errorOutput + decoder.decode(chunk, { stream: true })).slice(-KEPT_ERROR_LENGTH);
  }
}
