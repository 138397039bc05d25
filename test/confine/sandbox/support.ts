import {
  chmodSync,
  constants,
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import type { Limits } from "../../../src/confine/limits.ts";
import { linesOf, send } from "../../../src/confine/runner/lines.ts";
import type { SandboxOptions } from "../../../src/confine/sandbox.ts";
import type { RunResult } from "../../../src/process/run.ts";
import { DIST } from "../../support/harness/product.ts";
import { SRC, spawnScript } from "../../support/processes.ts";

export const PROGRAM = join(DIST, "openclaw-mac");
export const SECRET = "made-up-secret";
const NOBODY = 65534;

/** Root runs each case as an ordinary user too. */
export const USERS: [name: string, uid: number | undefined][] =
  process.geteuid?.() === 0
    ? [
        ["root", undefined],
        ["an ordinary user", NOBODY],
      ]
    : [["an ordinary user", undefined]];

interface Call {
  limits?: Partial<Limits>;
  /** Runs it outside the sandbox, as the same user. */
  free?: true;
  timeoutMs?: number;
}

/** A made-up home, and a process in the app's place that has a real Sandbox, as any user. */
export class Host {
  // The usual scratch directory is closed to other users.
  readonly root = realpathSync(mkdtempSync("/tmp/oc-sandbox-"));
  readonly home = join(this.root, "home");
  readonly project = join(this.home, "project");
  readonly limits: Limits = {
    writable: [this.root, this.project, join(this.home, ".state/workspace")],
    readOnly: [this.home],
    hidden: [".ssh", ".state", ".config/later"].map((name) => join(this.home, name)),
    visible: [join(this.home, ".state/skills")],
    network: true,
  };
  readonly process: ReturnType<typeof spawnScript>;
  readonly #replies: AsyncGenerator<string>;

  constructor(uid?: number, options: SandboxOptions = {}) {
    for (const name of ["project", "other", ".ssh", ".state/workspace", ".state/skills"])
      mkdirSync(join(this.home, name), { recursive: true });
    for (const name of [".ssh/key", ".state/token"]) writeFileSync(join(this.home, name), SECRET);
    for (const name of [".bashrc", "other/notes", ".state/skills/skill"])
      writeFileSync(join(this.home, name), "text\n");
    let program = PROGRAM;
    if (uid) {
      program = join(this.root, "openclaw-mac");
      copyFileSync(PROGRAM, program, constants.COPYFILE_FICLONE);
      chmodSync(program, 0o755);
      Bun.spawnSync(["chown", "-R", `${uid}:${uid}`, this.root]);
    }
    this.process = spawnScript(`
      import { linesOf, send } from "${SRC}/confine/runner/lines.ts";
      import { Sandbox } from "${SRC}/confine/sandbox.ts";
      import { runCommand } from "${SRC}/process/run.ts";
      const sandbox = new Sandbox(${JSON.stringify({ program, ...options })});
      await sandbox.whyUnavailable();
      if (${uid}) { process.setgroups([]); process.setgid(${uid}); process.setuid(${uid}); }
      const replies = Bun.stdout.writer();
      for await (const line of linesOf(Bun.stdin.stream())) {
        const { free, limits, ...rest } = JSON.parse(line);
        const options = { ...rest, signal: new AbortController().signal };
        const running = free ? runCommand(options) : sandbox.run(options, limits);
        await send(replies, await running.catch(({ code, message }) => ({ code, message })));
      }
      await sandbox.stop();
      process.exit();`);
    this.#replies = linesOf(this.process.stdout);
  }

  async run(script: string, { limits, ...call }: Call = {}): Promise<RunResult & { code?: string; message?: string }> {
    const env = { PATH: `/usr/bin:/bin:${process.env.PATH}`, HOME: this.home, SECRET: call.free && SECRET };
    const launch = { argv: ["/bin/sh", "-c", script], cwd: this.project, env };
    void send(this.process.stdin, { ...launch, ...call, limits: { ...this.limits, ...limits } });
    return JSON.parse((await this.#replies.next()).value);
  }

  /** What a script prints. It must succeed. */
  async output(script: string, call?: Call): Promise<string> {
    const result = await this.run(`set -e; ${script}`, call);
    if (result.exitCode !== 0) throw new Error(`${script}: ${JSON.stringify(result)}`);
    return result.stdout.trim();
  }

  async stop(): Promise<void> {
    await Promise.try(() => this.process.stdin.end()).catch(() => {});
    await this.process.exited;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.stop();
    rmSync(this.root, { recursive: true, force: true });
  }
}

/** A Python program as a shell command. */
export const python = (source: string): string => `python3 - <<'END'\n${source}\nEND\n`;

/** Starts a process in a session of its own whose parent has gone, and prints its id once it is there. */
export const daemon = (onTerm = "exit"): string =>
  `(perl -MPOSIX -e 'setsid; $SIG{TERM} = sub { ${onTerm} }; print $$; close STDOUT; sleep 1 for 1..120' &) | cat`;
