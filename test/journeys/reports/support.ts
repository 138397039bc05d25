import type { Product } from "../../support/harness/product.ts";
import { StandInGateway } from "../../support/stand-in-gateway.ts";

export const refused = (refusal: string) => ({ ok: false, error: { refusal } });
export const RAN = { ok: true, payload: { exitCode: 0 } };

/** The compiled node host behind a stand-in Gateway, which passes on any call unchanged. Hold it with `await using`. */
export function nodeHostOf(product: Product, execHost: "app" | "local" = "app") {
  const gateway = new StandInGateway();
  const host = product.startNodeHost({ gateway, displayName: "reports", execHost });
  const context = { cwd: product.home, agentId: "main" };
  return {
    invoke: (name: string, params?: object) => gateway.invoke(name, params),
    prepare: (command: string[]) => gateway.invoke("system.run.prepare", { command, ...context }),
    run: (command: string[], fields = {}) => gateway.invoke("system.run", { command, ...context, ...fields }),
    async [Symbol.asyncDispose]() {
      await host.stop();
      gateway[Symbol.dispose]();
    },
  };
}
