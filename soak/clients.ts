import { runInApp } from "../src/api/exec-client.ts";
import { codeOf, messageOf } from "../src/base/failure.ts";
import type { RunPayload } from "../src/exec/outcome.ts";
import { APP_UNREACHABLE } from "../src/node/forward.ts";
import { settlesWithin } from "../src/process/timer.ts";
import type { NodeRoute, Run } from "./gateways.ts";
import { type Answer, type Call, type Kind, ROUTES, type Route } from "./invariants.ts";
import type { Options } from "./options.ts";
import { Random } from "./random.ts";
import { AGENTS, MARK, SLEEP, type World } from "./world.ts";

const COMMAND_TIMEOUT_MS = 2000;
const PROBE_GAP_MS = 500;
/** So that a client without a pause does not spin while the app is down. */
const RETRY_MS = 200;
/** Longer than any caller's own deadline. */
const LAST_ANSWER_MS = 60_000;

const SLOW = 0.5;
const ENDLESS = 600;

/** A command, and how long it sleeps after its work. */
type Order = readonly [kind: Kind, seconds?: number];
const times = (count: number, order: Order): Order[] => Array.from({ length: count }, () => order);

const EVERYDAY: Order[] = [
  ...times(4, ["listed"]),
  ...times(2, ["listed", SLOW]),
  ["listed", ENDLESS],
  ...times(3, ["unlisted"]),
  ["confined", SLOW],
  ["confined", ENDLESS],
  ...times(2, ["change"]),
  ["change", SLOW],
  ["stray"],
];
/** A run, with its checkpoints, costs six times as much as a refusal. */
const BULK: Order[] = [
  ...times(190, ["unlisted"]),
  ...times(4, ["listed"]),
  ...times(3, ["confined"]),
  ...times(2, ["change"]),
  ["stray"],
];

interface Group {
  clients: number;
  route: Route;
  mix: Order[];
  maxPauseMs: number;
}

/** The real Gateway spends far more on a call than we do, and most on one for an absent node. It must not be the bottleneck. */
const PACED: Group[] = [
  { clients: 4, route: "exec socket", mix: [["asked"]], maxPauseMs: 2000 },
  { clients: 20, route: "exec socket", mix: EVERYDAY, maxPauseMs: 4000 },
  { clients: 20, route: "node host", mix: EVERYDAY, maxPauseMs: 8000 },
  { clients: 20, route: "app's node", mix: EVERYDAY, maxPauseMs: 8000 },
];
const IN_BULK: Group[] = [
  { clients: 2, route: "exec socket", mix: [["asked"]], maxPauseMs: 2000 },
  ...ROUTES.map((route) => ({ clients: 2, route, mix: EVERYDAY, maxPauseMs: 2000 })),
  ...ROUTES.map((route) => ({ clients: route === "exec socket" ? 14 : 1, route, mix: BULK, maxPauseMs: 0 })),
];

/** Callers that keep running commands, and the record of what each was told. */
export class Clients {
  readonly calls = new Map<string, Call>();
  count = 0;
  /** The calls that ran or were forbidden. One that met a fault is not counted. */
  served = 0;
  private readonly busy = new Set<Promise<unknown>>();
  /** Most answers are one of a few refusals, which are kept once. */
  private readonly refusals = new Map<string, Answer>();
  private readonly random: Random;
  private running = true;

  constructor(
    private readonly world: World,
    { seed, requests }: Options,
  ) {
    this.random = new Random(seed, "files");
    for (const group of requests ? IN_BULK : PACED)
      for (let left = group.clients; left > 0; left--)
        void this.loop(group, new Random(seed, `client ${this.count++}`));
  }

  /** So that a fault always meets running commands, of both sorts and on each route. */
  startEndless(): void {
    for (const route of ROUTES)
      for (const kind of ["listed", "confined"] as const) void this.call(route, [kind, ENDLESS]);
  }

  /** The time until a command that starts from now on has run through this route, or Infinity. */
  async timeToService(route: Route, patienceMs: number): Promise<number> {
    const started = performance.now();
    const back = Promise.withResolvers<number>();
    while (performance.now() - started < patienceMs) {
      // Not awaited: a call into a dead link would hide the moment when a new link works.
      void this.call(route, [route === "exec socket" ? "confined" : "listed"]).then(({ claim }) => {
        if (claim === "ran") back.resolve(performance.now() - started);
      });
      if (await settlesWithin(back.promise, PROBE_GAP_MS)) return back.promise;
    }
    return Infinity;
  }

  async stop(): Promise<void> {
    this.running = false;
    await settlesWithin(Promise.all(this.busy), LAST_ANSWER_MS);
  }

  private async loop({ route, mix, maxPauseMs }: Group, random: Random): Promise<void> {
    for (;;) {
      if (maxPauseMs > 0) await Bun.sleep(random.below(maxPauseMs));
      if (!this.running) return;
      if (!isServed(await this.call(route, random.pick(mix)))) await Bun.sleep(RETRY_MS);
    }
  }

  private async call(route: Route, [kind, seconds]: Order): Promise<Answer> {
    const call: Call = {
      id: `call${this.calls.size}`,
      route,
      kind,
      permitted: kind !== "unlisted" && kind !== "asked",
    };
    this.calls.set(call.id, call);
    const run = this.runOf(call, seconds);
    const answer = route === "exec socket" ? this.throughSocket(run) : this.throughGateway(route, run);
    this.busy.add(answer);
    call.answer = await answer;
    this.busy.delete(answer);
    if (isServed(call.answer)) this.served++;
    return call.answer;
  }

  private runOf(call: Call, seconds: number | undefined): Run {
    const { markers, unlisted, projects } = this.world;
    const mark = [call.permitted ? MARK : unlisted, `${markers}/${call.id}.XXXXXX`];
    const change = call.kind === "change" ? projects.change(call, this.random) : undefined;
    const stray = call.kind === "stray" && projects.stray(call, this.random);
    const rest = [change?.text, stray, seconds && `${SLEEP} ${seconds}`].filter(Boolean);
    return {
      command: rest.length > 0 ? ["/bin/sh", "-c", [mark.join(" "), ...rest].join(" && ")] : mark,
      agentId: AGENTS[call.kind],
      cwd: change?.cwd ?? markers,
      timeoutMs: COMMAND_TIMEOUT_MS,
    };
  }

  private async throughSocket(run: Run): Promise<Answer> {
    try {
      const outcome = await runInApp(run, { socket: this.world.socket, promptSeconds: 20 });
      if (outcome.ok) return resultAnswer(outcome.payload);
      const { reason, message } = outcome.error;
      return reason === "cancelled" || reason === "failed"
        ? { claim: "unknown", text: message }
        : this.refusal(message);
    } catch (error) {
      return { claim: codeOf(error) === "unreachable" ? "not run" : "unknown", text: messageOf(error) };
    }
  }

  private async throughGateway(route: NodeRoute, run: Run): Promise<Answer> {
    try {
      const reply = await this.world.gateways.run(route, run);
      if ("payload" in reply) return resultAnswer(reply.payload);
      const { code, message = "" } = reply.error;
      if (code === "SYSTEM_RUN_DENIED" || message.includes(APP_UNREACHABLE)) return this.refusal(message);
      return { claim: "unknown", text: message };
    } catch (error) {
      return { claim: "unknown", text: messageOf(error) };
    }
  }

  private refusal(text: string): Answer {
    const claim = /allowlist miss|user denied|security=deny/.test(text) ? "forbidden" : "not run";
    return this.refusals.getOrInsert(text, { claim, text });
  }
}

const isServed = ({ claim }: Answer): boolean => claim === "ran" || claim === "forbidden";

function resultAnswer({ success, stdout, stderr, error, timedOut }: RunPayload): Answer {
  if (success || stdout) return { claim: "ran", text: stdout, succeeded: success };
  // A command that was stopped at its deadline may not have got as far as its marker.
  return { claim: timedOut ? "unknown" : "not run", text: error ?? stderr };
}
