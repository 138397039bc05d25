import { escapeForDisplay } from "../../base/display.ts";
import type { DiscoveredGateway } from "../../gateway/discovery-records.ts";
import { command, option, toggle } from "../grammar/command.ts";
import { jsonLine, warn } from "../output.ts";

const DEFAULT_TIMEOUT_MS = 2000;
const SHORTEST_WINDOW_MS = 100;
const LABELS = [
  "gatewayPort",
  "gatewayTls",
  "gatewayDirectReachable",
  "cliPath",
  "isLocal",
  "stableID",
  "debugID",
] as const;

export default command({
  description: "List the Gateways that announce themselves on the local network",
  examples: ["discover", "discover --timeout 5000 --include-local --json"],
  lenient: true,
  args: {
    timeout: option("ms", `How long to listen (default ${DEFAULT_TIMEOUT_MS})`),
    "include-local": toggle("Also list this machine's own Gateway"),
  },
  async run({ args, json }) {
    const timeoutMs = parseTimeout(args.timeout);
    const includeLocal = args["include-local"] ?? false;
    // Not at the top, since the program's help loads every command.
    const { discoverGateways } = await import("../../gateway/discovery.ts");
    const found = await discoverGateways(Math.max(SHORTEST_WINDOW_MS, timeoutMs));
    const gateways = found.gateways.filter(({ isLocal }) => includeLocal || !isLocal);
    const status = found.problem
      ? `Failed: ${found.problem}. Check that a network is up and that UDP port 5353 may be used.`
      : "Searching…";

    const lines = [
      "Gateway Discovery (mDNS)",
      `Status: ${status}`,
      `Found ${gateways.length} gateway(s)${includeLocal ? "" : " (local filtered)"}`,
      ...gateways.flatMap(gatewayLines),
    ];
    const result = { status, timeoutMs, includeLocal, count: gateways.length, gateways };
    console.log(json ? jsonLine(result, 2) : lines.map(escapeForDisplay).join("\n"));
  },
});

function parseTimeout(text: string | undefined): number {
  if (text === undefined) return DEFAULT_TIMEOUT_MS;
  if (/^\s*-?\d{1,15}\s*$/.test(text)) return Number(text);
  warn("Ignoring --timeout, which takes a whole number of milliseconds.");
  return DEFAULT_TIMEOUT_MS;
}

function gatewayLines(gateway: DiscoveredGateway): string[] {
  return [
    `- ${gateway.displayName}`,
    `  hosts: ${[gateway.tailnetDns, gateway.lanHost].filter(Boolean).join(", ") || "(none)"}`,
    `  ssh: ${gateway.sshPort}`,
    ...LABELS.filter((label) => gateway[label] !== undefined).map((label) => `  ${label}: ${gateway[label]}`),
  ];
}
