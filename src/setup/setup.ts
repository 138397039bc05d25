import type { ControlRequest } from "../api/control-wire.ts";
import type { Level } from "../diagnose/policy-level.ts";
import { Administrator } from "./administrator.ts";
import { pointAgentHere } from "./agent.ts";
import { runApp } from "./app.ts";
import { chooseGateway, isPrimaryAlready } from "./gateway.ts";
import { pair } from "./pairing.ts";
import { allowFolders, checkSandbox, choosePolicy } from "./permissions.ts";
import { prove } from "./proof.ts";
import type { Run, Step } from "./step.ts";

/** What the owner chose. What is undefined stays as it is. */
export interface Choices {
  gateway: ControlRequest | undefined;
  policy: Level | undefined;
  /** Real paths. */
  folders: string[];
  service: boolean;
}

/** Takes the steps, and gives each as it ends. One that finds its work done changes nothing. */
export async function* setUp(run: Run, { gateway, policy, folders, service }: Choices): AsyncGenerator<Step> {
  if (gateway) isPrimaryAlready(run.state, gateway);
  yield await choosePolicy(run.state, policy);
  yield await allowFolders(run.state, folders);
  yield await checkSandbox(run);
  // Before pairing, because the Gateway approves the commands of the copy that asks, and the service's may differ.
  yield await runApp(run, service);
  yield await chooseGateway(run, gateway);
  using administrator = new Administrator(run);
  const { nodeId, ...pairing } = await pair(run, administrator);
  yield pairing;
  const { agent, ...routing } = await pointAgentHere(run, administrator, nodeId);
  yield routing;
  yield await prove(run, administrator, nodeId, agent);
}
