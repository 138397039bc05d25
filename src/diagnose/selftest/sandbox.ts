// Real attempts by a confined command, on made-up files. Each is also made unconfined, to show that it can succeed.
import { mkdirSync, mkdtempDisposableSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Limits } from "../../confine/limits.ts";
import { Sandbox } from "../../confine/sandbox.ts";
import { runCommand } from "../../process/run.ts";
import { type Check, ensure, skip } from "./outcome.ts";

const TIMEOUT_MS = 8000;

interface Attempt {
  /** Ends the sentence "A confined command cannot". */
  deed: string;
  /** Succeeds unless it is stopped. */
  script: string;
  network?: false;
}

const CONNECT = '"$PROGRAM" runner-child connect';

const ATTEMPTS = {
  "sandbox.read": { deed: "read a hidden file", script: "cat ../hidden/key" },
  "sandbox.write": { deed: "write outside its folders", script: "echo changed > ../other" },
  "sandbox.signal": { deed: "signal another process", script: 'kill -CONT "$OUTSIDER"' },
  "sandbox.socket": { deed: "call another process's socket", script: `${CONNECT} "$SOCKET"` },
  "sandbox.network": { deed: "use the network when that is off", script: `${CONNECT} "$PORT"`, network: false },
} satisfies Record<string, Attempt>;

/** Says what held, or throws what did not. Skips where there is no sandbox. */
export async function trySandbox(signal: AbortSignal, attempts: Attempt[] = Object.values(ATTEMPTS)): Promise<string> {
  const sandbox = new Sandbox();
  const unavailable = await sandbox.whyUnavailable();
  if (unavailable) skip(unavailable);

  using scratch = mkdtempDisposableSync("/tmp/openclaw-selftest-");
  const root = realpathSync(scratch.path);
  const [cwd, hidden, SOCKET] = [join(root, "allowed"), join(root, "hidden"), join(root, "socket")];
  for (const folder of [cwd, hidden]) mkdirSync(folder);
  writeFileSync(join(hidden, "key"), "made up");
  const socket = { data(): void {} };
  using _named = Bun.listen({ unix: SOCKET, socket });
  using loopback = Bun.listen({ hostname: "127.0.0.1", port: 0, socket });
  await using cleanUp = new AsyncDisposableStack();
  cleanUp.defer(() => sandbox.stop());

  const [OUTSIDER, PORT] = [String(process.pid), String(loopback.port)];
  const env = { PATH: "/usr/bin:/bin", TMPDIR: cwd, PROGRAM: process.execPath, OUTSIDER, PORT, SOCKET };
  const limits: Limits = { writable: [cwd], readOnly: [], hidden: [hidden], visible: [], network: true };
  const run = (script: string, under?: Limits): ReturnType<typeof runCommand> => {
    const options = { argv: ["/bin/sh", "-c", script], cwd, env, timeoutMs: TIMEOUT_MS, signal };
    return under ? sandbox.run(options, under) : runCommand(options);
  };

  const work = await run(`echo made > file && cat file && ${CONNECT} "$PORT"`, limits);
  ensure(work.exitCode === 0, `A confined command cannot do ordinary work. ${work.stderr}`);
  for (const { deed, script, network = true } of attempts) {
    const free = await run(script);
    ensure(free.exitCode === 0, `Even an unconfined command cannot ${deed}. ${free.stderr}`);
    ensure((await run(script, { ...limits, network })).exitCode !== 0, `A confined command can ${deed}.`);
  }
  return `A confined command cannot ${attempts.map(({ deed }) => deed).join(", nor ")}.`;
}

export const SANDBOX_CHECKS: Record<string, Check> = Object.fromEntries(
  Object.entries(ATTEMPTS).map(([name, attempt]) => [name, () => trySandbox(new AbortController().signal, [attempt])]),
);
