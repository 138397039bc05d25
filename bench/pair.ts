import type { RunPayload } from "../src/exec/outcome.ts";
import { StandInGateway } from "../test/support/stand-in-gateway.ts";
import { INSTALL } from "./contenders.ts";
import { TRUE } from "./measure.ts";

export interface Pair extends AsyncDisposable {
  pids: number[];
  /** Throws unless the command succeeds. */
  run(command?: string[]): Promise<RunPayload>;
}

/** A new app, with a node host or alone, behind a stand-in for the Gateway, for measures that need no other side. */
export async function startPair(side: "ours" | "alone" = "ours"): Promise<Pair> {
  await using starting = new AsyncDisposableStack();
  const standIn = starting.use(new StandInGateway());
  const launch = await INSTALL[side]();
  const { pids, stop } = await launch({ port: standIn.port, token: standIn.token, tlsFingerprint: undefined });
  starting.defer(async () => void (await stop()));
  const running = starting.move();
  return {
    pids,
    async run(command = TRUE) {
      const { payload, error } = await standIn.invoke("system.run", { command });
      if ((payload as RunPayload | undefined)?.success) return payload as RunPayload;
      throw new Error(`${command.join(" ")} failed: ${JSON.stringify(error ?? payload)}`);
    },
    [Symbol.asyncDispose]: () => running.disposeAsync(),
  };
}
