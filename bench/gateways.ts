import { RealGateway } from "../test/support/harness/upstream/gateway.ts";
import type { NodeRow } from "../test/support/harness/upstream/operator.ts";
import { scratchDir } from "../test/support/scratch.ts";
import { StandInGateway } from "../test/support/stand-in-gateway.ts";
import { waitFor } from "../test/support/wait.ts";
import { TRUE } from "./measure.ts";

/** Rare, so that asking takes little CPU from a node that is starting. The Gateway's own clock times the start. */
const POLL_MS = 250;
const CONNECT_TIMEOUT_MS = 90_000;

export interface Arrival {
  nodeId: string;
  connectedAtMs: number;
}

export interface BenchGateway extends Pick<RealGateway, "port" | "token" | "tlsFingerprint"> {
  /** Waits until the node of this name has connected, no earlier than `sinceMs`, and can be invoked. */
  arrival(name: string, sinceMs: number): Promise<Arrival>;
  invoke<T>(nodeId: string, command: string, params: object): Promise<T>;
}

/** Resolves with a function that gives each side its Gateway. `running` stops them. */
type Provider = (running: AsyncDisposableStack) => Promise<() => BenchGateway>;

const real: Provider = async (running) => {
  const gateway = running.adopt(new RealGateway({ stateDir: scratchDir() }), (started) => started.stop());
  await gateway.start();
  const { port, token, operator } = gateway;
  async function arrived(name: string, sinceMs: number): Promise<Arrival | undefined> {
    await Bun.sleep(POLL_MS);
    const rows = (await operator.nodes()) as (NodeRow & Arrival)[];
    const row = rows.find((node) => node.displayName === name && node.connected && node.connectedAtMs >= sinceMs);
    if (row?.approvalState === "approved") return row;
    await operator.approveAllPending();
  }
  return () => ({
    port,
    token,
    tlsFingerprint: undefined,
    arrival: (name, sinceMs) => waitFor(`${name} to connect`, () => arrived(name, sinceMs), CONNECT_TIMEOUT_MS),
    // A node's policy is read and written through methods of its own.
    invoke: (nodeId, command, params) =>
      command.startsWith("system.execApprovals.")
        ? operator.request(command.replace("system.execApprovals", "exec.approvals.node"), { nodeId, ...params })
        : operator.invoke(nodeId, command, params),
  });
};

/** A stand-in inside this process, which leaves only the node's own time. */
const instant: Provider = async (running) => () => {
  const standIn = running.use(new StandInGateway());
  return {
    port: standIn.port,
    token: crypto.randomUUID(),
    tlsFingerprint: undefined,
    async arrival() {
      await standIn.invoke("system.run", { command: TRUE });
      return { nodeId: "node", connectedAtMs: Date.now() };
    },
    async invoke<T>(_: string, command: string, params: object) {
      const { ok, payload, error } = await standIn.invoke(command, params);
      if (!ok) throw new Error(`${error?.code}: ${error?.message}`);
      return payload as T;
    },
  };
};

export const GATEWAYS = { real, instant };
export type GatewayKind = keyof typeof GATEWAYS;
