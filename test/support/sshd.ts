import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import type { Program } from "./harness/debian-packages.ts";
import { Running } from "./harness/product.ts";
import { freePort } from "./harness/upstream/environment.ts";
import { isRunning } from "./processes.ts";
import { scratchDir } from "./scratch.ts";
import { waitFor } from "./wait.ts";

/** For `describeWith`. */
export const SSH_PROGRAMS: Program[] = ["ssh", "/usr/sbin/sshd", "ps"];

/**
 * A real OpenSSH server on loopback that lets the current user forward ports, and a client set-up that knows its key:
 * `await using sshd = await startSshd()`, `newProduct(sshd.env)`, `--ssh-target sshd.target --identity sshd.identity`.
 */
export async function startSshd(): Promise<Sshd> {
  const sshd = new Sshd();
  await sshd.start();
  return sshd;
}

export class Sshd {
  readonly port = freePort();
  readonly user = userInfo().username;
  readonly target = `${this.user}@127.0.0.1:${this.port}`;
  readonly dir = scratchDir();
  /** The one key that the server accepts. */
  readonly identity = this.newKey("identity");
  readonly knownHosts = join(this.dir, "known_hosts");
  /** ssh finds ~/.ssh without HOME, so the `ssh` on this PATH is the real one with `-F` added. */
  readonly env = { PATH: `${this.dir}/bin:/usr/local/bin:/usr/bin:/bin` };
  private readonly hostKey = this.newKey("host_key");
  private server: Running | undefined;

  constructor() {
    copyFileSync(`${this.identity}.pub`, join(this.dir, "authorized_keys"));
    mkdirSync(join(this.dir, "bin"));
    const wrapper = `#!/bin/sh\nexec '${Bun.which("ssh")}' -F '${this.dir}/ssh_config' "$@"\n`;
    writeFileSync(join(this.dir, "bin/ssh"), wrapper, { mode: 0o755 });
    this.configureClient("");
    this.trustHostKey(this.hostKey);
  }

  /** Returns the path of the private half. */
  newKey(name: string): string {
    const path = join(this.dir, name);
    const made = Bun.spawnSync(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", name, "-f", path]);
    if (!made.success) throw new Error(`ssh-keygen failed: ${made.stderr}`);
    return path;
  }

  /** What the user would have in ~/.ssh/config. */
  configureClient(text: string): void {
    const isolation = `Host *
      UserKnownHostsFile ${this.knownHosts}
      GlobalKnownHostsFile /dev/null
      IdentityFile ${this.dir}/no-default-key
      IdentityAgent none`;
    writeFileSync(join(this.dir, "ssh_config"), `${text}\n${isolation}\n`);
  }

  trustHostKey(key: string): void {
    writeFileSync(this.knownHosts, `[127.0.0.1]:${this.port} ${readFileSync(`${key}.pub`)}`);
  }

  forgetHostKey(): void {
    writeFileSync(this.knownHosts, "");
  }

  async start(): Promise<void> {
    // As root, sshd insists on the empty directory that its service would have made.
    if (process.getuid?.() === 0) mkdirSync("/run/sshd", { recursive: true, mode: 0o755 });
    const options = [
      `ListenAddress=127.0.0.1:${this.port}`,
      `HostKey=${this.hostKey}`,
      `AuthorizedKeysFile=${this.dir}/authorized_keys`,
      "AuthenticationMethods=publickey",
      "PermitOpen=127.0.0.1:*",
      "MaxSessions=0",
      "PidFile=none",
      "StrictModes=no",
      // The default, post-quantum exchange costs far more CPU.
      "KexAlgorithms=curve25519-sha256",
    ];
    const argv = ["/usr/sbin/sshd", "-D", "-e", "-f", "/dev/null", ...options.flatMap((option) => ["-o", option])];
    this.server = new Running(argv, {});
    await this.server.waitForOutput(/Server listening on/);
  }

  /** The server's log. */
  output(): string {
    return this.server?.output() ?? "";
  }

  /** Stops listening. A login that is open lasts until its client leaves. */
  async stop(): Promise<void> {
    if (!this.server) return;
    const { pid } = this.server;
    // Not awaited: it waits for the end of the log, which open logins hold.
    void this.server.stop();
    await waitFor("sshd to end", () => !isRunning(pid));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.stop();
  }
}
