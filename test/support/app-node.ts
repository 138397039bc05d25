import { callApp } from "../../src/api/operation-client.ts";
import { writePrivateFile } from "../../src/state/files/text.ts";
import { SettingsFile } from "../../src/state/settings.ts";
import { sharedGateway } from "./gateway.ts";
import type { Product } from "./harness/product.ts";
import { newProduct } from "./product.ts";
import { waitFor } from "./wait.ts";

export interface AppNodeOptions {
  /** With DISPLAY the app has a desktop. */
  env?: Record<string, string | undefined>;
  /** Such as `{ "camera.enabled": true }`. */
  settings?: object;
  args?: string[];
  /** Its openclaw.json, if it is not to reach the Gateway directly. */
  config?: object;
  /** False leaves its commands waiting for approval. */
  pair?: boolean;
}

export const nodeStatus = (product: Product) => callApp(product, "node.status", {});

/** The compiled app as a paired node of the shared Gateway. Hold it with `await using`, or call `stop`. */
export async function startAppNode({
  env,
  config,
  settings = {},
  args = ["--attach-only"],
  pair = true,
}: AppNodeOptions = {}) {
  const shared = await sharedGateway();
  const { gateway, operator } = shared;
  const product = newProduct(env);
  const stop = () => product[Symbol.asyncDispose]();
  try {
    const remote = { transport: "direct", url: gateway.url, token: gateway.token };
    writePrivateFile(product.profile.configPath, JSON.stringify(config ?? { gateway: { mode: "remote", remote } }));
    writePrivateFile(new SettingsFile(product.profile).path, JSON.stringify(settings));
    const app = await product.startApp(args);
    const waiting = () => `the app's node:\n${app.output()}`;
    const nodeId = await waitFor(waiting, async () => (await nodeStatus(product)).id);

    /** Approves the node until it serves, with commands that pass `test`. Returns the Gateway's row for it. */
    const paired = async (test = (_commands: string[]) => true) => {
      await waitFor(waiting, async () => {
        const { state, approveCommand, commands } = await nodeStatus(product);
        if (approveCommand) await operator.approveAllPending();
        return state === "connected" && !approveCommand && test(commands);
      });
      return operator.waitForNode(nodeId);
    };
    if (pair) await paired();
    const invoke = <T = unknown>(command: string, params?: unknown, options?: { timeoutMs?: number }) =>
      operator.invoke<T>(nodeId, command, params, options);
    return { ...shared, product, app, nodeId, invoke, paired, stop, [Symbol.asyncDispose]: stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

export type AppNode = Awaited<ReturnType<typeof startAppNode>>;
