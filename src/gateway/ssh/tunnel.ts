import { codeOf, Failure } from "../../base/failure.ts";
import { type Supervised, spawnSupervised } from "../../process/supervisor.ts";
import { settlesWithin, unlessAborted } from "../../process/timer.ts";
import { parseSshTarget, type SshTarget } from "./target.ts";
import { sshFailure, sshTimeout } from "./tunnel-errors.ts";

const LOOPBACK = "127.0.0.1";
const READY_TIMEOUT_MS = 20_000;
const KEPT_STDERR_CHARS = 4096;
/** A ProxyCommand that left ssh's process group may hold the pipe open for good. */
const LAST_WORDS_MS = 1000;
const READY_MARK = "openclaw-tunnel-ready";

const SSH_OPTIONS = [
  "BatchMode=yes",
  "ControlMaster=no",
  "ControlPath=none",
  "ControlPersist=no",
  "ForkAfterAuthentication=no",
  "ServerAliveInterval=15",
  "ServerAliveCountMax=3",
  "TCPKeepAlive=yes",
  // ssh runs LocalCommand after it has bound its forwards, and exits first if it cannot. So the mark proves that
  // the port is held by this ssh, which no connection to the port could.
  "ExitOnForwardFailure=yes",
  "ClearAllForwardings=no",
  "PermitLocalCommand=yes",
  `LocalCommand=echo ${READY_MARK}`,
  // A configured QUIET would hide why it failed.
  "LogLevel=INFO",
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
}

type Ssh = Supervised<"ignore", "pipe", "pipe">;

/** A port on 127.0.0.1 that the system's ssh forwards to a Gateway on the target's loopback. */
export class Tunnel {
  readonly #options: TunnelOptions;
  readonly #target: SshTarget;
  #ssh: Ssh | undefined;
  #port: number | undefined;
  #attempt: Promise<number> | undefined;
  #stopping = new AbortController();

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
      return await this.#forward(freePort(this.#options.preferredLocalPort), stopping);
    } catch (error) {
      // The port was free, but somebody took it while ssh logged in.
      if (codeOf(error) === "ssh_port_busy") return this.#forward(freePort(0), stopping);
      throw error;
    }
  }

  async #forward(port: number, stopping: AbortSignal): Promise<number> {
    const ssh = this.#spawn(port, stopping);
    this.#ssh = ssh;
    let stderr = "";
    const lastWords = followTail(ssh.stderr, (tail) => {
      stderr = tail;
    });
    const readyOrEnded = new Promise<void>((resolve) => {
      void followTail(ssh.stdout, (tail) => tail.includes(READY_MARK) && resolve());
      void ssh.exited.then(() => resolve());
    });
    let running = true;
    void ssh.exited.then(() => {
      running = false;
      if (this.#ssh === ssh) this.#port = undefined;
    });

    const inTime = await settlesWithin(readyOrEnded, READY_TIMEOUT_MS);
    if (inTime && running && !stopping.aborted) {
      this.#port = port;
      return port;
    }
    await ssh.stop();
    stopping.throwIfAborted();
    await settlesWithin(lastWords, LAST_WORDS_MS);
    throw inTime ? sshFailure(this.#target, stderr) : sshTimeout(this.#target, READY_TIMEOUT_MS);
  }

  #spawn(localPort: number, signal: AbortSignal): Ssh {
    const { remotePort, identityPath, hostKeyPolicy, env } = this.#options;
    const { destination, port } = this.#target;
    const program = Bun.which("ssh", { PATH: env.PATH ?? "/usr/bin" });
    if (!program) throw new Failure("ssh_missing", "There is no ssh on PATH. Install the OpenSSH client.");
    const options = [...SSH_OPTIONS, ...(hostKeyPolicy === "openssh" ? [] : STRICT_OPTIONS)];
    const argv = [program, ...options.flatMap((option) => ["-o", option]), "-n", "-N"];
    // With no address named, ssh is content with ::1 alone, while a stranger holds 127.0.0.1.
    argv.push("-L", `${LOOPBACK}:${localPort}:${LOOPBACK}:${remotePort}`);
    if (port !== undefined) argv.push("-p", String(port));
    if (identityPath) argv.push("-o", "IdentitiesOnly=yes", "-i", identityPath);
    argv.push("--", destination);
    // SHELL runs the LocalCommand, and a service account's is nologin.
    return spawnSupervised(argv, { env: { ...env, SHELL: "/bin/sh" }, signal, stdout: "pipe", stderr: "pipe" });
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

async function followTail(stream: Ssh["stdout"], onTail: (tail: string) => void): Promise<void> {
  let tail = "";
  for await (const text of stream.pipeThrough(new TextDecoderStream())) {
    tail = (tail + text).slice(-KEPT_STDERR_CHARS);
    onTail(tail);
  }
}
