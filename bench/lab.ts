import type { RunResult } from "../test/support/harness/upstream/operator.ts";
import { INSTALL, type Launched, type Launcher, nodeName, SIDES, type Side } from "./contenders.ts";
import { type BenchGateway, GATEWAYS, type GatewayKind } from "./gateways.ts";

/** One side, connected to a Gateway. */
export class Contender {
  private launched: Launched | undefined;
  private nodeId = "";

  constructor(
    readonly side: Side,
    private readonly launch: Launcher,
    readonly gateway: BenchGateway,
  ) {}

  get pids(): number[] {
    return this.launched?.pids ?? [];
  }

  get home(): string | undefined {
    return this.launched?.home;
  }

  /** Starts it anew, and gives the milliseconds until it was both connected and ready. */
  async restart(): Promise<number> {
    await this.stop();
    const startedAtMs = Date.now();
    this.launched = await this.launch(this.gateway);
    const readyAtMs = Date.now();
    const { nodeId, connectedAtMs } = await this.gateway.arrival(nodeName(this.side), startedAtMs);
    this.nodeId = nodeId;
    return Math.max(readyAtMs, connectedAtMs) - startedAtMs;
  }

  invoke<T>(command: string, params: object): Promise<T> {
    return this.gateway.invoke(this.nodeId, command, params);
  }

  /** Throws unless the command succeeds, so that a quick refusal never counts as a run. */
  async run(command: string[], params: object = {}): Promise<RunResult> {
    const result = await this.invoke<RunResult>("system.run", { command, suppressNotifyOnExit: true, ...params });
    if (result.success) return result;
    throw new Error(`${command.join(" ")} failed on ${this.side}: ${JSON.stringify(result)}`);
  }

  async stop(): Promise<void> {
    await this.launched?.stop();
  }
}

/** Starts what a measure asks for, and keeps it for the next. Hold it with `await using`. */
export class Lab {
  private current: { kind: GatewayKind; contenders: Contender[] } | undefined;
  private running = new AsyncDisposableStack();

  /** All sides, connected to this kind of Gateway. Those of the other kind are stopped, to leave the machine quiet. */
  async contenders(kind: GatewayKind): Promise<Contender[]> {
    if (this.current?.kind === kind) return this.current.contenders;
    await this[Symbol.asyncDispose]();
    const nextGateway = await GATEWAYS[kind](this.running);
    const contenders: Contender[] = [];
    for (const side of SIDES) {
      const contender = new Contender(side, await INSTALL[side](), nextGateway());
      contenders.push(this.running.adopt(contender, () => contender.stop()));
      await contender.restart();
    }
    this.current = { kind, contenders };
    return contenders;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const { running } = this;
    this.current = undefined;
    this.running = new AsyncDisposableStack();
    await running.disposeAsync();
  }
}
