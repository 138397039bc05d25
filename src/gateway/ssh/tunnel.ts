import { codeOf, Failure } from "../../base/failure.ts";
import { type Supervised, spawnSupervised } from "../../process/supervisor.ts";
import { settlesWithin, unlessAborted } from "../../process/timer.ts";
import { parseSshTarget, type SshTarget } from "./target.ts";
import { LoginRefused, sshFailure, sshTimeout } from "./tunnel-errors.ts";

const LOOPBACK = "127.0.0.1";
const READY_TIMEOUT_MS = 20_000;
const KEPT_STDERR_CHARS = 4096;
/** A ProxyCommand that left ssh's process group may hold the pipe open for good. */
const LAST_WORDS_MS = 1000;
/**
 * The pauses after refused logins; the last repeats. fail2ban bans at five failures in ten minutes, and may count two
 * for one login. This makes at most two logins in that time.
 */
export const REFUSED_PAUSES_MS = [60_000, 10 * 60_000, 15 * 60_000];

const SSH_OPTIONS = [
  "BatchMode=yes",
  "ControlMaster=no",
  "ControlPath=none",
  "ControlPersist=no",
  "ForkAfterAuthentication=no",
  "ServerAliveInterval=15",
  "ServerAliveCountMax=3",
  "TCPKeepAlive=yes",
  // The user's own forwards may be busy, as they are while the user is logged in. Ours is checked in `#forward`.
  "ExitOnForwardFailure=no",
  "ClearAllForwardings=no",
  "PermitLocalCommand=yes",
  // This level tells how far the login got. A configured QUIET would also hide why it failed.
  "LogLevel=DEBUG1",
];
const STRICT_OPTIONS = ["StrictHostKeyChecking=yes", "UpdateHostKeys=yes"];

export interface TunnelOptions {
  target: string | SshTarget;
  remotePort: number;
  preferredLocalPort: number;
  identityPath?: string;
  /** `strict` needs a known host key; `openssh` leaves that to the user's ssh configuration. */
  hostKeyPolicy: "strict" | "openssh";
  /** ssh's environment. Its PATH finds ssh. */
  env: Record<string, string | undefined>;
  readyTimeoutMs?: number;
}

type Ssh = Supervised<"ignore", "ignore", "pipe">;

/** A port on 127.0.0.1 that the system's ssh forwards to a Gateway on the target's loopback. */
export class Tunnel {
  readonly #options: TunnelOptions;
  readonly #target: SshTarget;
  #ssh: Ssh | undefined;
  #port: number | undefined;
  #attempt: Promise<number> | undefined;
  #stopping = new AbortController();
  #refusals = 0;
  #refused: LoginRefused | undefined;

  constructor(options: TunnelOptions) {
    this.#options = options;
    this.#target = typeof options.target === "string" ? parseSshTarget(options.target) : options.target;
  }

  /** Only while our ssh holds it. */
  get localPort(): number | undefined {
    return this.#port;
  }

  /** Call before every connection. Callers share one attempt, so `signal` ends only this caller's wait. */
  async ensure(signal: AbortSignal): Promise<number> {
    signal.throwIfAborted();
    if (this.#port !== undefined) return this.#port;
    if (this.#refused && performance.now() < this.#refused.retryAt) throw this.#refused;
    this.#attempt ??= this.#open(this.#stopping.signal).finally(() => {
      this.#attempt = undefined;
    });
    return unlessAborted(this.#attempt, signal);
  }

  /** Ends ssh, or the attempt to start it, and waits until its port is free. */
  async stop(): Promise<void> {
    this.#port = undefined;
    this.#stopping.abort(new Failure("ssh_stopped", "The SSH tunnel was stopped."));
    this.#stopping = new AbortController();
    await Promise.allSettled([this.#ssh?.stop(), this.#attempt]);
  }

  async #open(stopping: AbortSignal): Promise<number> {
    await this.#ssh?.stop();
    try {
      const port = await this.#forward(freePort(this.#options.preferredLocalPort), stopping).catch((error: unknown) => {
        // The port was free, but somebody took it while ssh logged in.
        if (codeOf(error) === "ssh_port_busy") return this.#forward(freePort(0), stopping);
        throw error;
      });
      this.#refusals = 0;
      return port;
    } catch (error) {
      if (!(error instanceof Failure && error.code === "ssh_auth")) throw error;
      const pauseMs = REFUSED_PAUSES_MS[Math.min(this.#refusals++, REFUSED_PAUSES_MS.length - 1)] ?? 0;
      this.#refused = new LoginRefused(error, performance.now() + pauseMs);
      throw this.#refused;
    }
  }

  /**
   * ssh runs its LocalCommand after it has tried to bind its forwards, and has named those that it could not on the
   * same stream. So the mark without that complaint proves that this ssh holds the port, which no connection could.
   */
  async #forward(port: number, stopping: AbortSignal): Promise<number> {
    const { readyTimeoutMs = READY_TIMEOUT_MS } = this.#options;
    // The server's banner comes on that stream too, so the mark is one that it cannot know.
    const mark = crypto.randomUUID();
    const ssh = this.#spawn(port, mark, stopping);
    this.#ssh = ssh;
    const readyOrEnded = Promise.withResolvers<void>();
    const seen = { said: "", server: false, busy: false, running: true };
    const lastWords = followLines(ssh.stderr, (line) => {
      if (line.endsWith(`cannot listen to port: ${port}`)) seen.busy = true;
      if (line.endsWith(mark)) readyOrEnded.resolve();
      else if (!line.startsWith("debug1: ")) seen.said = `${seen.said}${line}\n`.slice(-KEPT_STDERR_CHARS);
      else if (line.includes("SSH2_MSG_NEWKEYS received")) seen.server = true;
    });
    void ssh.exited.then(() => {
      seen.running = false;
      if (this.#ssh === ssh) this.#port = undefined;
      readyOrEnded.resolve();
    });

    const inTime = await settlesWithin(readyOrEnded.promise, readyTimeoutMs);
    if (inTime && seen.running && !seen.busy && !stopping.aborted) {
      this.#port = port;
      return port;
    }
    await ssh.stop();
    stopping.throwIfAborted();
    if (seen.busy) throw new Failure("ssh_port_busy", `ssh cannot listen on port ${port} of this computer.`);
    await settlesWithin(lastWords, LAST_WORDS_MS);
    throw inTime ? sshFailure(this.#target, seen.said) : sshTimeout(this.#target, readyTimeoutMs, seen.server);
  }

  #spawn(localPort: number, mark: string, signal: AbortSignal): Ssh {
    const { remotePort, identityPath, hostKeyPolicy, env } = this.#options;
    const { destination, port } = this.#target;
    const program = Bun.which("ssh", { PATH: env.PATH ?? "/usr/bin" });
    if (!program) throw new Failure("ssh_missing", "There is no ssh on PATH. Install the OpenSSH client.");
    const options = [
      ...SSH_OPTIONS,
      `LocalCommand=echo ${mark} >&2`,
      ...(hostKeyPolicy === "openssh" ? [] : STRICT_OPTIONS),
    ];
    const argv = [program, ...options.flatMap((option) => ["-o", option]), "-n", "-N"];
    // With no address named, ssh is content with ::1 alone, while a stranger holds 127.0.0.1.
    argv.push("-L", `${LOOPBACK}:${localPort}:${LOOPBACK}:${remotePort}`);
    if (port !== undefined) argv.push("-p", String(port));
    if (identityPath) argv.push("-o", "IdentitiesOnly=yes", "-i", identityPath);
    argv.push("--", destination);
    // SHELL runs the LocalCommand, and a service account's is nologin.
    return spawnSupervised(argv, { env: { ...env, SHELL: "/bin/sh" }, signal, stderr: "pipe" });
  }
}

/** `preferred` if it can be bound just now, else one that the system picks. */
function freePort(preferred: number): number {
  try {
    using listener = Bun.listen({ hostname: LOOPBACK, port: preferred, exclusive: true, socket: { data() {} } });
    return listener.port;
  } catch (error) {
    if (preferred === 0) throw error;
    return freePort(0);
  }
}

async function followLines(stream: Ssh["stderr"], onLine: (line: string) => void): Promise<void> {
  let rest = "";
  for await (const text of stream.pipeThrough(new TextDecoderStream())) {
    const lines = (rest + text).split(/\r*\n/);
    rest = (lines.pop() ?? "").slice(-KEPT_STDERR_CHARS);
    for (const line of lines) onLine(line);
  }
  onLine(rest);
}
