// A stand-in for an MCP server, with the faults that no real one has on demand. It appends what it is told to a file.
import { appendFileSync } from "node:fs";

const tool = (name: string, more: object = {}): object => ({ name, inputSchema: { type: "object" }, ...more });
const outputSchema = { type: "object", required: ["count"] };
const pages = [
  [tool("hang"), tool("grow"), tool("flood"), tool("twin"), tool("twin")],
  [tool("misshapen", { outputSchema }), tool("refuse"), tool("1 odd.name"), tool("1 odd name")],
];
const send = (message: object): void => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));

console.log('Starting...\n{"level":"info"}');
for await (const line of console) {
  if (!line) continue;
  appendFileSync(process.argv[2] as string, `${line}\n`);
  const { id, method, params } = JSON.parse(line);
  const reply = (result: object): void => send({ id, result });
  if (method === "initialize") {
    const [capabilities, serverInfo] = [{ tools: { listChanged: true } }, { name: "faulty", version: "1" }];
    reply({ protocolVersion: params.protocolVersion, capabilities, serverInfo });
  } else if (method === "tools/list")
    reply(params?.cursor ? { tools: pages[1] } : { tools: pages[0], nextCursor: "2" });
  else if (params?.name === "flood") reply({ content: [{ type: "text", text: "x".repeat(11 * 1024 * 1024) }] });
  else if (params?.name === "misshapen") reply({ content: [], structuredContent: {} });
  else if (params?.name === "refuse") send({ id, error: { code: -32000, message: `${process.env.KEY} is no good` } });
  else if (params?.name === "grow") {
    pages[1]?.push(tool("grown"));
    send({ method: "notifications/tools/list_changed" });
    reply({ content: [] });
  }
}
// It does not end with its input, as it should.
setInterval(() => {}, 1000);
