import { basename } from "node:path";
import { Failure } from "../base/failure.ts";
import { Capture } from "../process/capture.ts";
import { spawnSupervised } from "../process/supervisor.ts";
import type { Environment } from "../state/profile.ts";

const REPORTED_LINES = 3;

export interface ToolOptions {
  env: Environment;
  signal: AbortSignal;
  timeoutMs: number;
  cwd?: string;
  stdin?: string;
}

export class ToolFailure extends Failure {
  constructor(
    name: string,
    readonly stderr: string,
  ) {
    const words = stderr.trim().split("\n").slice(-REPORTED_LINES).join(" ");
    super("tool_failed", `${name} failed: ${words || "it gave no reason."}`);
  }
}

export function findTool(name: string, env: Environment): string | undefined {
  return Bun.which(name, { PATH: env.PATH ?? "" }) ?? undefined;
}

/** Runs a program to its end and gives its output. A failure quotes its last words. */
export async function runTool(argv: [string, ...string[]], { env, signal, timeoutMs, cwd, stdin = "" }: ToolOptions) {
  const deadline = AbortSignal.timeout(timeoutMs);
  const streams = { stdin: new Blob([stdin]), stdout: "pipe", stderr: "pipe" } as const;
  const child = spawnSupervised(argv, { env, cwd, signal: AbortSignal.any([signal, deadline]), ...streams });
  const complaints = new Capture();
  const [output, { exitCode }] = await Promise.all([
    new Response(child.stdout).bytes(),
    child.exited,
    child.stderr.pipeTo(new WritableStream({ write: (bytes) => complaints.add(bytes) })),
  ]);
  signal.throwIfAborted();
  const name = basename(argv[0]);
  if (deadline.aborted) throw new Failure("tool_timeout", `${name} did not finish within ${timeoutMs} ms.`);
  if (exitCode === 0) return Buffer.from(output.buffer, output.byteOffset, output.length);
  throw new ToolFailure(name, complaints.text());
}
