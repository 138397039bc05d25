import { join } from "node:path";
import { installOnce, installPackage } from "../../../scripts/install-once.ts";
import { Running } from "../../support/harness/product.ts";
import { setupUpstream } from "../../support/harness/setup-upstream.ts";
import { nodeErrorOf, type Operator } from "../../support/harness/upstream/operator.ts";
import { waitFor } from "../../support/wait.ts";

const [PACKAGE, VERSION] = ["@modelcontextprotocol/server-everything", "2026.8.31"];

/** The server would listen on every interface. */
const ON_LOOPBACK = `import { Server } from "node:net";
const { listen } = Server.prototype;
Server.prototype.listen = function (port, ready) { return listen.call(this, port, "127.0.0.1", ready); };`;

/** The entry for the reference server of MCP's makers, from npm. */
export async function everything(): Promise<{ command: string; args: string[] }> {
  const dir = await installOnce(`mcp-everything-${VERSION}`, (into) => installPackage(into, PACKAGE, VERSION));
  return { command: (await setupUpstream()).node, args: [join(dir, "node_modules", PACKAGE, "dist/index.js")] };
}

export async function serveEverything(transport: "sse" | "streamableHttp", port: number): Promise<Running> {
  const { command, args } = await everything();
  const preload = ["--import", `data:text/javascript,${encodeURIComponent(ON_LOOPBACK)}`];
  const server = new Running([command, ...preload, ...args, transport], { env: { PORT: String(port) } });
  await server.waitForOutput(/on port/);
  return server;
}

/** A node as the Gateway knows it. */
export function hostedBy(operator: Operator, nodeId: string, log: () => string) {
  const describe = () => operator.request("node.describe", { nodeId });
  const tools = async () => (await describe()).nodePluginTools ?? [];
  const has = async (name: string) => (await tools()).some((tool) => tool.name === name);
  return {
    nodeId,
    describe,
    tools,
    published: (name: string) =>
      waitFor(
        () => `the tool ${name}:\n${log()}`,
        () => has(name),
        60_000,
      ),
    withdrawn: (name: string) => waitFor(`the tool ${name} to go`, async () => !(await has(name))),
    /** Gives the result, or the node's error. */
    call: (server: string, tool: string, args?: unknown, options?: { timeoutMs: number }) =>
      operator
        .invoke(nodeId, "mcp.tools.call.v1", { server, tool, arguments: args }, options)
        .catch((error: unknown) => nodeErrorOf(error) ?? Promise.reject(error)),
  };
}
