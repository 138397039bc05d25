// `npm start [-- ARGV]`: one command's way from the real Gateway through the node host to the app, in a scratch home.
// Then the sandbox and undo at work.
// The steps go to stderr, so stdout is the command's own.

import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { styleText } from "node:util";
import { escapeForDisplay } from "../src/base/display.ts";
import { Failure, messageOf } from "../src/base/failure.ts";
import { UPSTREAM_VERSION } from "../src/base/version.ts";
import { shellQuote } from "../src/shell/word.ts";
import { buildIfStale } from "../test/support/harness/build-product.ts";
import { Product } from "../test/support/harness/product.ts";
import { setupUpstream } from "../test/support/harness/setup-upstream.ts";
import { RealGateway } from "../test/support/harness/upstream/gateway.ts";
import type { RunResult } from "../test/support/harness/upstream/operator.ts";
import { showPromise } from "./demo-promise.ts";

const DEFAULT_COMMAND = ["sh", "-c", 'echo "Hello from $(uname -sm)."'];
const NODE_NAME = "Demo";
const TIME_LIMIT_MINUTES = 10;
/** As `openclaw-mac exec` has them. */
const OUR_FAILURE = 125;
const CANNOT_START = 126;
const NOT_FOUND = 127;
const SIGNALLED = 128;

const interrupt = new AbortController();
for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(name, () => interrupt.abort(name));
const interrupted = new Promise<never>((_, reject) => interrupt.signal.addEventListener("abort", reject));
interrupted.catch(() => {});

function paint(style: "bold" | "dim" | "green" | "red", text: string): string {
  return styleText(style, text, { stream: process.stderr });
}

// Not console.error, which Bun prints in red. A closed terminal must not stop the clean-up.
process.stderr.on("error", () => {});
function say(line = ""): void {
  process.stderr.write(`${line}\n`);
}

/** Announces the work, then what came of it and how long it took. */
async function step<T>(title: string, work: () => Promise<T>, outcome: (result: T) => string): Promise<T> {
  interrupt.signal.throwIfAborted();
  say(paint("bold", title));
  const started = performance.now();
  const result = await work();
  const ms = performance.now() - started;
  const took = ms < 1000 ? `${ms.toFixed(0)} ms` : `${(ms / 1000).toFixed(1)} s`;
  say(`  ${paint("green", "✓")} ${outcome(result)} ${paint("dim", `(${took})`)}`);
  return result;
}

/** For work that the clean-up ends. An install or a build is waited for instead, since it tidies up after itself. */
function unlessInterrupted<T>(work: Promise<T>): Promise<T> {
  return Promise.race([work, interrupted]);
}

function endingOf({ exitCode, timedOut, error }: RunResult): { status: number; text: string } {
  if (exitCode !== undefined) {
    const text = timedOut ? `It was ended after ${TIME_LIMIT_MINUTES} minutes` : `It exited with ${exitCode}`;
    return { status: exitCode, text };
  }
  if (error?.includes("ENOENT")) return { status: NOT_FOUND, text: "The app answered that there is no such program" };
  // The Gateway is not told which signal it was.
  return error ? { status: CANNOT_START, text: error } : { status: SIGNALLED, text: "A signal ended it" };
}

async function runThroughGateway(argv: string[], scratch: string): Promise<RunResult> {
  const [home, stateDir] = [join(scratch, "home"), join(scratch, "gateway")];
  for (const dir of [home, stateDir]) mkdirSync(dir, { mode: 0o700 });
  await using running = new AsyncDisposableStack();
  const gateway = running.adopt(new RealGateway({ stateDir }), (started) => started.stop());
  const product = running.use(new Product(home, { PATH: process.env.PATH }));
  running.defer(() => say(paint("bold", "Stopping everything")));

  await step(
    "Starting the real Gateway, offline (the slow step)",
    () => unlessInterrupted(gateway.start()),
    () => `Listening on ${gateway.url}`,
  );
  await step(
    "Starting the app",
    () => unlessInterrupted(product.startApp()),
    ({ pid }) => `Process ${pid} serves the exec socket`,
  );
  const { nodeId } = await step(
    "Starting the node host and pairing it",
    () => {
      const host = product.startNodeHost({ gateway, displayName: NODE_NAME });
      const ended = host.exited.then(() => {
        throw new Failure("operation_failed", `The node host ended:\n${host.output()}`);
      });
      return unlessInterrupted(Promise.race([gateway.operator.waitForNode(NODE_NAME), ended]));
    },
    (node) => `The Gateway approved node ${node.nodeId.slice(0, 12)} with ${node.commands.length} commands`,
  );
  // npm moves to the project's root, and keeps the user's directory in INIT_CWD.
  const cwd = realpathSync(process.env.INIT_CWD ?? ".");
  // The user typed it, so it is approved, and runs as they would run it.
  const options = { cwd, timeoutMs: TIME_LIMIT_MINUTES * 60_000, approval: "allow-once" } as const;
  const result = await step(
    `Gateway → node host → app: ${escapeForDisplay(argv.map(shellQuote).join(" "))}`,
    () => unlessInterrupted(gateway.operator.runOnNode(nodeId, argv, options)),
    (answer) => endingOf(answer).text,
  );
  say();
  await Bun.write(Bun.stdout, result.stdout);
  process.stderr.write(result.stderr);
  say();
  await showPromise(product, gateway.operator, nodeId, (title, work) =>
    step(title, () => unlessInterrupted(work()), String),
  );
  return result;
}

async function demo(argv: string[]): Promise<number> {
  await step(`Installing OpenClaw ${UPSTREAM_VERSION}, for its Gateway`, setupUpstream, () => "It is in .cache/");
  await step("Building", buildIfStale, () => "dist/OpenClaw and dist/openclaw-mac");
  // Under /tmp, because socket paths must be short.
  const scratch = realpathSync(mkdtempSync("/tmp/oc-demo-"));
  try {
    return endingOf(await runThroughGateway(argv, scratch)).status;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
    say(`  ${paint("green", "✓")} Nothing is left running, and ${scratch} is removed`);
  }
}

function failed(error: unknown): number {
  const signal: NodeJS.Signals | undefined = interrupt.signal.reason;
  say(paint("red", signal ? `Stopped by ${signal}.` : `The demo failed: ${messageOf(error)}`));
  return signal ? SIGNALLED + constants.signals[signal] : OUR_FAILURE;
}

const given = process.argv.slice(2);
const status = await demo(given.length > 0 ? given : DEFAULT_COMMAND).catch(failed);
if (given.length === 0 && status === 0) say(`\nNow one of your own: ${paint("bold", "npm start -- ls -l")}`);
// Exiting at once would cut short what a pipe has not yet taken.
process.stderr.write("", () => process.exit(status));
