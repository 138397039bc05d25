import { callApp } from "../src/api/operation-client.ts";
import type { RunPayload } from "../src/exec/outcome.ts";
import { unlessAborted } from "../src/process/timer.ts";
import type { Product } from "../test/support/harness/product.ts";
import { RealGateway } from "../test/support/harness/upstream/gateway.ts";
import { nodeErrorOf } from "../test/support/harness/upstream/operator.ts";
import { StandInGateway } from "../test/support/stand-in-gateway.ts";
import { waitFor } from "../test/support/wait.ts";
import type { Route } from "./invariants.ts";

export const HOST_NAME = "soak";
/** The real Gateway gives up on a call too. */
const STAND_IN_DEADLINE_MS = 30_000;

export type NodeRoute = Exclude<Route, "exec socket">;
export type Run = { command: string[]; agentId: string; cwd: string; timeoutMs: number };
export type NodeReply = { payload: RunPayload } | { error: { code?: string; message?: string } };

/** What the two nodes connect to. */
export interface Gateways extends AsyncDisposable {
  /** The process, where there is one to harm. */
  readonly real?: RealGateway;
  readonly token: string;
  portOf(route: NodeRoute): number;
  /** Resolves when both nodes can be called. */
  pair(product: Product): Promise<void>;
  /** Rejects where the node gave no answer. */
  run(route: NodeRoute, run: Run): Promise<NodeReply>;
}

export function realGateway(stateDir: string): Gateways {
  const real = new RealGateway({ stateDir });
  const nodeIds = { "node host": "", "app's node": "" };
  return {
    real,
    token: real.token,
    portOf: () => real.port,
    async pair(product) {
      const appId = await waitFor("the app's node", async () => {
        await real.operator.approveAllPending();
        return (await callApp(product, "node.status", {})).id;
      });
      nodeIds["app's node"] = (await real.operator.waitForNode(appId)).nodeId;
      nodeIds["node host"] = (await real.operator.waitForNode(HOST_NAME)).nodeId;
    },
    async run(route, { command, ...options }) {
      try {
        return { payload: await real.operator.runOnNode(nodeIds[route], command, { ...options, approval: "never" }) };
      } catch (thrown) {
        const error = nodeErrorOf(thrown);
        if (error) return { error };
        throw thrown;
      }
    },
    [Symbol.asyncDispose]: () => real.stop(),
  };
}

/** One for each node, in this process. They start at once, and spend next to nothing on a call. */
export function standInGateways(): Gateways {
  const standIns = { "node host": new StandInGateway(), "app's node": new StandInGateway() };
  return {
    token: standIns["node host"].token,
    portOf: (route) => standIns[route].port,
    async pair() {
      for (const standIn of Object.values(standIns)) await standIn.invoke("system.which", { bins: ["sh"] });
    },
    async run(route, run) {
      const answer = standIns[route].invoke("system.run", run);
      const { error, payload } = await unlessAborted(answer, AbortSignal.timeout(STAND_IN_DEADLINE_MS));
      return error ? { error } : { payload: payload as RunPayload };
    },
    async [Symbol.asyncDispose]() {
      for (const standIn of Object.values(standIns)) standIn[Symbol.dispose]();
    },
  };
}
