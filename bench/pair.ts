import type { RunPayload } from "../src/exec/outcome.ts";
import { Product } from "../test/support/harness/product.ts";
import { scratchDir } from "../test/support/scratch.ts";
import { StandInGateway } from "../test/support/stand-in-gateway.ts";
import { TRUE } from "./measure.ts";

export interface Pair extends AsyncDisposable {
  pids: number[];
  /** Throws unless the command succeeds. */
  run(command?: string[]): Promise<RunPayload>;
}

/** A new app and node host behind a stand-in for the Gateway, for measures that need no other side. */
export async function startPair(): Promise<Pair> {
  await using starting = new AsyncDisposableStack();
  const standIn = starting.use(new StandInGateway());
  const product = starting.use(new Product(scratchDir()));
  const app = await product.startApp();
  const gateway = { port: standIn.port, token: standIn.token, tlsFingerprint: undefined };
  const host = product.startNodeHost({ gateway, displayName: "ours" });
  const running = starting.move();
  return {
    pids: [app.pid, host.pid],
    async run(command = TRUE) {
      const { payload, error } = await standIn.invoke("system.run", { command });
      if ((payload as RunPayload | undefined)?.success) return payload as RunPayload;
      throw new Error(`${command.join(" ")} failed: ${JSON.stringify(error ?? payload)}`);
    },
    [Symbol.asyncDispose]: () => running.disposeAsync(),
  };
}
