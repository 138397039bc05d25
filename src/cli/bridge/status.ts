import { surveyHosts } from "../../diagnose/bridge-hosts.ts";
import { command } from "../grammar/command.ts";
import { type Cell, header, printResult } from "../output.ts";
import { HOST_FLAGS, searchOf } from "./host.ts";

const COLOURS = { taken: "green", "passed-over": "yellow", standby: undefined } as const;

export const status = command({
  description: "Show each host, and why it is taken or passed over",
  examples: ["bridge status", "bridge status --json"],
  args: HOST_FLAGS,
  async run(context) {
    const hosts = await surveyHosts(searchOf(context));
    const rows = hosts.map(({ name, state, protocol = "-", socket = "-", reason }): Cell[] => [
      name,
      { text: state, colour: COLOURS[state] },
      protocol,
      socket.startsWith(`${context.profile.home}/`) ? `~${socket.slice(context.profile.home.length)}` : socket,
      reason,
    ]);
    printResult(context, hosts, [header("HOST", "STATE", "PROTOCOL", "SOCKET", "REASON"), ...rows]);
    if (hosts.some(({ state }) => state === "taken")) return 0;
    return hosts.every(({ code }) => code === "unreachable") ? 2 : 3;
  },
});
