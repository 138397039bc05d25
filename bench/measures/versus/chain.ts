import { messageOf } from "../../../src/base/failure.ts";
import type { Contender } from "../../lab.ts";
import { latency, type Measure } from "../../measure.ts";

const CHAIN = "/usr/bin/uname -s && /usr/bin/id -u | /usr/bin/wc -l";
const allowlist = ["uname", "id", "wc"].map((name) => ({ pattern: `/usr/bin/${name}` }));
/** An agent of its own, so that the other measures keep the default policy. */
const POLICY = { version: 1, agents: { chain: { security: "allowlist", ask: "off", allowlist } } };

function runShell(contender: Contender, text: string): Promise<unknown> {
  return contender.run(["/bin/sh", "-c", text], { rawCommand: text, agentId: "chain" });
}

async function enforceAllowlist(contender: Contender): Promise<void> {
  const { hash } = await contender.invoke<{ hash: string }>("system.execApprovals.get", {});
  await contender.invoke("system.execApprovals.set", { baseHash: hash, file: POLICY });
  const answer = await runShell(contender, `${CHAIN} && /usr/bin/whoami`).then(() => "it ran", messageOf);
  if (!answer.includes("SYSTEM_RUN_DENIED"))
    throw new Error(`An unlisted program was not refused by ${contender.side}: ${answer}`);
}

const chain: Measure = async (lab) => {
  const contenders = await lab.contenders("real");
  for (const contender of contenders) if (contender.side !== "floor") await enforceAllowlist(contender);
  const samples = await latency(contenders, (contender) => runShell(contender, CHAIN), { calls: 20 });
  return [{ title: "Allowlisted shell chain median, real Gateway", unit: "ms", goal: 2.3, samples }];
};

export default chain;
