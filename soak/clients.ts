import { runInApp } from "../src/api/exec-client.ts";
import { codeOf, messageOf } from "../src/base/failure.ts";
import type { RunPayload } from "../src/exec/outcome.ts";
import { APP_UNREACHABLE } from "../src/node/forward.ts";
import { settlesWithin } from "../src/process/timer.ts";
import { nodeErrorOf } from "../test/support/harness/upstream/operator.ts";
import { type Answer, type Call, ROUTES, type Route } from "./invariants.ts";
import { Random } from "./random.ts";
import { MARK, SLEEP, type World } from "./world.ts";

export const CLIENTS = 64;
/** These ask the owner, through the exec socket. */
const ASKERS = 4;
/** The Gateway spends far more on a call than we do, and most on one for an absent node. It must not be the bottleneck. */
const MAX_PAUSE_MS = { "exec socket": 2000, "node host": 8000, "app's node": 8000 };
const COMMAND_TIMEOUT_MS = 2000;
const PROBE_GAP_MS = 500;
/** Longer than any caller's own deadline. */
const LAST_ANSWER_MS = 60_000;

type Kind = "quick" | "slow" | "endless" | "unlisted" | "asked";
const MIX: Kind[] = ["quick", "quick", "quick", "quick", "slow", "slow", "endless", "unlisted", "unlisted"];

/** Callers that keep running commands, and the record of what each was told. */
export class Clients {
  readonly calls = new Map<string, Call>();
  private readonly busy = new Set<Promise<unknown>>();
  private running = true;

  constructor(
    private readonly world: World,
    seed: number,
  ) {
    for (let index = 0; index < CLIENTS; index++) void this.loop(index, new Random(seed, `client ${index}`));
  }

  /** The time until a command that starts from now on has run through this route, or Infinity. */
  async timeToService(route: Route, patienceMs: number): Promise<number> {
    const started = performance.now();
    let ms = Infinity;
    while (ms === Infinity && performance.now() - started < patienceMs) {
      // Not awaited: a call into a dead link would hide the moment when a new link works.
      void this.call(route, "quick").then(({ claim }) => {
        if (claim === "ran") ms = Math.min(ms, performance.now() - started);
      });
      await Bun.sleep(PROBE_GAP_MS);
    }
    return ms;
  }

  async stop(): Promise<void> {
    this.running = false;
    await settlesWithin(Promise.all(this.busy), LAST_ANSWER_MS);
  }

  private async loop(index: number, random: Random): Promise<void> {
    const route = index < ASKERS ? "exec socket" : (ROUTES[index % ROUTES.length] as Route);
    for (;;) {
      await Bun.sleep(random.below(MAX_PAUSE_MS[route]));
      if (!this.running) return;
      await this.call(route, index < ASKERS ? "asked" : (MIX[random.below(MIX.length)] as Kind));
    }
  }

  private async call(route: Route, kind: Kind): Promise<Answer> {
    const call: Call = { id: `call${this.calls.size}`, route, permitted: kind !== "unlisted" && kind !== "asked" };
    this.calls.set(call.id, call);
    const command = this.commandOf(kind, `${this.world.markers}/${call.id}.XXXXXX`);
    const answer =
      route === "exec socket"
        ? this.throughSocket(command, kind === "asked" ? "asker" : "main")
        : this.throughGateway(command, this.world.nodeIds[route]);
    this.busy.add(answer);
    call.answer = await answer;
    this.busy.delete(answer);
    return call.answer;
  }

  private commandOf(kind: Kind, marker: string): string[] {
    if (kind === "unlisted" || kind === "asked") return [this.world.unlisted, marker];
    if (kind === "quick") return [MARK, marker];
    return ["/bin/sh", "-c", `${MARK} ${marker} && ${SLEEP} ${kind === "slow" ? 0.5 : 600}`];
  }

  private async throughSocket(command: string[], agentId: string): Promise<Answer> {
    const { socket, dir } = this.world;
    try {
      const fields = { command, agentId, cwd: dir, timeoutMs: COMMAND_TIMEOUT_MS };
      const outcome = await runInApp(fields, { socket, promptSeconds: 20 });
      if (outcome.ok) return resultAnswer(outcome.payload);
      const { reason, message } = outcome.error;
      return reason === "cancelled" || reason === "failed" ? { claim: "unknown", text: message } : refusal(message);
    } catch (error) {
      return { claim: codeOf(error) === "unreachable" ? "not run" : "unknown", text: messageOf(error) };
    }
  }

  private async throughGateway(command: string[], nodeId: string): Promise<Answer> {
    const { gateway, dir } = this.world;
    try {
      const options = { approval: "never", agentId: "main", cwd: dir, timeoutMs: COMMAND_TIMEOUT_MS } as const;
      return resultAnswer(await gateway.operator.runOnNode(nodeId, command, options));
    } catch (error) {
      const { code, message = messageOf(error) } = nodeErrorOf(error) ?? {};
      if (code === "SYSTEM_RUN_DENIED" || message.includes(APP_UNREACHABLE)) return refusal(message);
      return { claim: "unknown", text: message };
    }
  }
}

function resultAnswer({ success, stdout, stderr, error, timedOut }: RunPayload): Answer {
  if (success || stdout) return { claim: "ran", text: stdout };
  // A command that was stopped at its deadline may not have got as far as its marker.
  return { claim: timedOut ? "unknown" : "not run", text: error ?? stderr };
}

function refusal(text: string): Answer {
  return { claim: /allowlist miss|user denied|security=deny/.test(text) ? "forbidden" : "not run", text };
}
