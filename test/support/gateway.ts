import { FILE_TRANSFERS } from "../../src/commands/files/files.ts";
import { mergeConfig, type RealGateway, startGateway } from "./harness/upstream/gateway.ts";
import type { Operator } from "./harness/upstream/operator.ts";
import { ScriptedModel } from "./harness/upstream/scripted-model.ts";
import { scratchDir } from "./scratch.ts";

export interface SharedGateway {
  gateway: RealGateway;
  operator: Operator;
  model: ScriptedModel;
}

const SCRATCH = ["/tmp/oc-*/**"];
const SCRATCH_FILES = { allowReadPaths: SCRATCH, allowWritePaths: SCRATCH };

/** Allows the file transfers and the device commands that the Gateway's policy leaves out on Linux. */
const DEVICES = {
  gateway: {
    nodes: {
      commands: {
        allow: [
          ...["camera.list", "camera.snap", "camera.clip", "camera.ptz.status", "camera.ptz.control"],
          ...["canvas.present", "canvas.hide", "canvas.navigate", "screen.record"],
          ...FILE_TRANSFERS,
        ],
      },
    },
  },
  // The default has no room for the skills of four nodes.
  skills: { limits: { maxSkillsPromptChars: 100_000 } },
  tools: { alsoAllow: ["computer"] },
  plugins: {
    allow: ["canvas", "file-transfer"],
    entries: { "file-transfer": { config: { policyVersion: 2, nodes: { "*": SCRATCH_FILES } } } },
  },
};

let shared: Promise<SharedGateway> | undefined;

/** The test run's one real Gateway. Others use it too: give each node a name of its own, and never stop it. */
export function sharedGateway(): Promise<SharedGateway> {
  shared = shared?.then(reviveIfKilled) ?? start();
  return shared;
}

/** When a test times out, Bun kills child processes. The tests after it should not fail for that. */
async function reviveIfKilled(started: SharedGateway): Promise<SharedGateway> {
  if (!started.operator.connection.signal.aborted) return started;
  await started.gateway.restart();
  return { ...started, operator: started.gateway.operator };
}

async function start(): Promise<SharedGateway> {
  const model = new ScriptedModel();
  try {
    const gateway = await startGateway({ stateDir: scratchDir(), config: mergeConfig(model.config, DEVICES) });
    return { gateway, operator: gateway.operator, model };
  } catch (error) {
    await model.stop();
    throw error;
  }
}

export async function stopSharedGateway(): Promise<void> {
  const started = await shared?.catch(() => undefined);
  shared = undefined;
  await started?.gateway.stop();
  await started?.model.stop();
}
