import { realpathSync } from "node:fs";
import { type RealGateway, startGateway } from "../../test/support/harness/upstream/gateway.ts";
import { execCall, ScriptedModel } from "../../test/support/harness/upstream/scripted-model.ts";
import { scratchDir } from "../../test/support/scratch.ts";
import { INSTALL } from "../contenders.ts";
import type { Arrival, BenchGateway } from "../gateways.ts";
import { Contender } from "../lab.ts";
import { interleave, type Measure, median } from "../measure.ts";

const ROUNDS = 5;
const CALLS = 8;
const LISTED = realpathSync("/bin/echo");
/**
 * A form that upstream runs unasked. The Gateway asks about a bare name, and upstream's node host refuses a text that
 * starts with a file that its user may write, which for root is any file.
 */
const UNASKED = `command ${LISTED}`;
const POLICY = {
  version: 1,
  agents: { main: { security: "allowlist", ask: "on-miss", allowlist: [{ pattern: LISTED }] } },
};

/** Pairs a node, and gives it the policy. */
function underAllowlist({ port, token, tlsFingerprint, operator }: RealGateway): BenchGateway {
  async function arrival(name: string): Promise<Arrival> {
    const { nodeId } = await operator.waitForNode(name);
    const { hash } = await operator.request<{ hash: string }>("exec.approvals.node.get", { nodeId });
    await operator.request("exec.approvals.node.set", { nodeId, baseHash: hash, file: POLICY });
    return { nodeId, connectedAtMs: Date.now() };
  }
  return { port, token, tlsFingerprint, arrival, invoke: (...call) => operator.invoke(...call) };
}

/** It has a Gateway of its own, whose model is the scripted one. */
const agent: Measure = async (lab) => {
  await lab[Symbol.asyncDispose]();
  await using running = new AsyncDisposableStack();
  const model = running.adopt(new ScriptedModel(), (started) => started.stop());
  const gateway = await startGateway({ stateDir: scratchDir(), config: model.config });
  running.defer(() => gateway.stop());
  gateway.operator.answerApprovals("deny");
  const contenders: Contender[] = [];
  for (const side of ["ours", "upstream"] as const) {
    const contender = new Contender(side, await INSTALL[side](), underAllowlist(gateway));
    contenders.push(running.adopt(contender, () => contender.stop()));
    await contender.restart();
  }

  const workdir = realpathSync(scratchDir());
  const turnOf = (side: string, commands: string[]) =>
    model.runTurn(
      gateway.operator,
      commands.map((command) => execCall(side, command, { workdir })),
    );
  async function sample({ side }: Contender): Promise<number> {
    const words = Array.from({ length: CALLS }, () => crypto.randomUUID());
    const { results, durationsMs } = await turnOf(
      side,
      words.map((word) => `${UNASKED} ${word}`),
    );
    if (words.every((word, call) => results[call]?.split("\n").includes(word))) return median(durationsMs);
    throw new Error(`A listed command did not run unasked on ${side}: ${JSON.stringify(results)}`);
  }

  for (const { side } of contenders) {
    const [answer = ""] = (await turnOf(side, ["command /usr/bin/whoami"])).results;
    if (!/denied/i.test(answer)) throw new Error(`An unlisted program was not refused by ${side}: ${answer}`);
  }
  await interleave(contenders, 1, sample);
  const samples = await interleave(contenders, ROUNDS, sample);
  return [{ title: "The real agent's listed command, from `exec` to its result", unit: "ms", goal: 3, samples }];
};

export default agent;
