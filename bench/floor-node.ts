// The floor: a node that only spawns and answers, with no policy or app. It shares no code with ours, so as to hide no cost.
import { createHash, createPrivateKey, createPublicKey, sign } from "node:crypto";

interface Frame {
  event?: string;
  payload: { id: string; nodeId: string; paramsJSON: string; nonce: string; ts: number };
}

const { FLOOR_URL: url = "", FLOOR_TOKEN: token, FLOOR_KEY: pem = "", FLOOR_NAME: displayName } = process.env;
const [platform, deviceFamily] = process.platform === "darwin" ? ["macos", "Mac"] : ["linux", "Linux"];
const socket = new WebSocket(url);
let requests = 0;

function request(method: string, params: object): void {
  socket.send(JSON.stringify({ type: "req", id: String(++requests), method, params }));
}

function connect({ nonce, ts }: Frame["payload"]): void {
  const key = createPrivateKey(pem);
  const raw = createPublicKey(key).export({ type: "spki", format: "der" }).subarray(-32);
  const id = createHash("sha256").update(raw).digest("hex");
  const signed = `v3|${id}|node-host|node|node||${ts}|${token}|${nonce}|${platform}|${deviceFamily.toLowerCase()}`;
  const signature = sign(null, Buffer.from(signed), key).toString("base64url");
  request("connect", {
    minProtocol: 4,
    maxProtocol: 4,
    role: "node",
    scopes: [],
    client: { id: "node-host", mode: "node", version: "0", displayName, platform, deviceFamily },
    caps: ["system"],
    commands: ["system.run"],
    auth: { token },
    device: { id, publicKey: raw.toString("base64url"), signature, signedAt: ts, nonce },
  });
}

async function run({ id, nodeId, paramsJSON }: Frame["payload"]): Promise<void> {
  const { command, runId } = JSON.parse(paramsJSON) as { command: string[]; runId?: string };
  const child = Bun.spawn(command, { stderr: "pipe" });
  const [stdout, stderr, exitCode] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
  // Without this event the Gateway would keep its record of the run.
  const finished = { sessionKey: "node", runId, exitCode, suppressNotifyOnExit: true };
  request("node.event", { event: "exec.finished", payloadJSON: JSON.stringify(finished) });
  const payloadJSON = JSON.stringify({ exitCode, timedOut: false, success: exitCode === 0, stdout, stderr });
  request("node.invoke.result", { id, nodeId, ok: true, payloadJSON });
}

socket.addEventListener("message", ({ data }) => {
  const { event, payload } = JSON.parse(data) as Frame;
  if (event === "connect.challenge") connect(payload);
  else if (event === "node.invoke.request") void run(payload);
});
