import { sharedGateway } from "../support/gateway.ts";
import { newProduct, setPolicy } from "../support/product.ts";

/** Our compiled node host, paired with the real Gateway, and in "app" mode our app. Hold it with `await using`. */
export async function pairedNode({ policy = {}, execHost = "app", appEnv = {} } = {}) {
  const { gateway, operator, model } = await sharedGateway();
  const product = newProduct();
  const name = `node-${crypto.randomUUID()}`;
  await setPolicy(product, policy);
  const app = execHost === "app" ? await product.startApp(undefined, { env: appEnv }) : undefined;
  const relay = recordingRelay(gateway.url);
  const target = { port: relay.port, token: gateway.token };
  const host = product.startNodeHost({ gateway: target, displayName: name, execHost });
  const { nodeId } = await operator.waitForNode(name);
  const dispose = () => product[Symbol.asyncDispose]().finally(relay.stop);
  return {
    gateway,
    operator,
    model,
    product,
    app,
    host,
    name,
    nodeId,
    frames: relay.frames,
    [Symbol.asyncDispose]: dispose,
  };
}

/** Passes frames between a node and the real Gateway, and keeps them. It serves only `path`. `alter` injects a fault. */
export function recordingRelay(gatewayUrl: string, { tls = undefined, path = "/", alter = (text) => text } = {}) {
  const frames = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    tls,
    fetch: (request, self) =>
      new URL(request.url).pathname === path
        ? void self.upgrade(request, { data: {} })
        : new Response(null, { status: 404 }),
    websocket: {
      open(node) {
        node.data.gateway = new WebSocket(gatewayUrl);
        node.data.gateway.onclose = () => node.close();
        node.data.gateway.onmessage = ({ data }) => {
          frames.push(JSON.parse(data));
          node.send(alter(data));
        };
      },
      message(node, text) {
        frames.push(JSON.parse(text));
        node.data.gateway.send(text);
      },
      close: (node) => node.data.gateway.close(),
    },
  });
  return { port: server.port, frames, stop: () => void server.stop(true) };
}
