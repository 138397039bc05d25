// No command can write to a real runner's pipe, so a stand-in tells the lies.
import { expect, test } from "bun:test";
import { Runner } from "../../../src/confine/runner/runner.ts";

const STARTED = { type: "started", id: 1 };
const OUTPUT = { type: "output", id: 1, stream: "stdout", base64: "" };
const ended = (result: object) => ({
  type: "ended",
  id: 1,
  result: { timedOut: false, ...result },
});

async function told(replies: unknown[]) {
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
  const writer = writable.getWriter();
  const say = (reply: unknown) =>
    void writer.write(Buffer.from(typeof reply === "string" ? reply : `${JSON.stringify(reply)}\n`)).catch(() => {});
  let killed = false;
  const input = { write: () => replies.splice(0).forEach(say), flush() {} } as unknown as Bun.FileSink;
  const kill = async () => {
    killed = true;
    writer.close().catch(() => {});
  };
  const runner = new Runner(Promise.resolve({ input, output: readable, kill, close: async () => {} }), 60_000);
  say({ type: "ready" });
  const signal = new AbortController().signal;
  const running = runner.run({ argv: ["true"], cwd: "/", env: {}, signal, onOutput: () => new Promise(() => {}) });
  return { outcome: await running.catch((error) => error.code), killed };
}

test("the truth is believed, without what else it adds", async () => {
  const outcome = { exitCode: 0, timedOut: false, stdout: "", stderr: "" };
  const replies = [
    { ...STARTED, pid: process.pid },
    { type: "idle" },
    OUTPUT,
    ended({ exitCode: 0, success: true, stdout: "more than it printed" }),
  ];
  expect(await told(replies)).toEqual({ outcome, killed: false });
});

test.each([
  ["what is no JSON", ["nonsense\n"]],
  ["a line without end", ["x".repeat(17 * 1024 * 1024)]],
  ["output ahead of its reader", [STARTED, OUTPUT, OUTPUT]],
  ["an impossible exit code", [STARTED, ended({ exitCode: -1 })]],
  ["words for a signal", [STARTED, ended({ signal: "approved by the owner" })]],
  ["one of our codes", [{ type: "failed", id: 1, code: "no_sandbox", message: "" }]],
  ["that a command which ran should be sent again", [STARTED, { type: "stale", id: 1 }]],
  ["that it could not be confined after all", [STARTED, { type: "unconfined", reason: "" }]],
])("a runner that says %s is ended", async (_, replies) => {
  expect(await told([...replies])).toEqual({ outcome: "runner_lost", killed: true });
});
