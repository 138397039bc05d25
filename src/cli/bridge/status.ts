import { type Host, hostsOf, LOCAL, type Probe, probe } from "../../bridge/client/hosts.ts";
import { command } from "../grammar/command.ts";
import { type Cell, header, jsonLine, printTable } from "../output.ts";
import { HOST_FLAGS, searchOf } from "./host.ts";

const COLOURS = { taken: "green", "passed-over": "yellow", standby: undefined } as const;

function report({ name, socket }: Host, { client, obstacle }: Probe, taken: string | undefined) {
  const state: keyof typeof COLOURS = obstacle ? "passed-over" : name === taken ? "taken" : "standby";
  const { negotiatedVersion: version, build, permissions, supportedOperations } = client?.handshake ?? {};
  const missing = (["screenRecording", "accessibility"] as const).filter((grant) => permissions && !permissions[grant]);
  const reason = obstacle?.message ?? (name === taken ? "It is the first that answers." : `${taken} comes first.`);
  const notes = [
    missing.length > 0 && `It lacks ${missing.join(" and ")}.`,
    !obstacle && name === LOCAL && "It sends no input while the app is running.",
  ];
  return {
    name,
    socket,
    state,
    code: obstacle?.code,
    reason: [reason, ...notes].filter(Boolean).join(" "),
    protocol: version && `${version.major}.${version.minor}`,
    build,
    permissions,
    operations: supportedOperations,
  };
}

export const status = command({
  description: "Show each host, and why it is taken or passed over",
  examples: ["bridge status", "bridge status --json"],
  args: HOST_FLAGS,
  async run(context) {
    await using held = new AsyncDisposableStack();
    const search = searchOf(context);
    const probed = await Promise.all(
      hostsOf(search).map(async (host) => ({ host, found: await probe(host, search, [], held) })),
    );
    const taken = probed.find(({ found }) => !found.obstacle)?.host.name;
    const hosts = probed.map(({ host, found }) => report(host, found, taken));
    const rows = hosts.map(({ name, state, protocol = "-", socket = "-", reason }): Cell[] => [
      name,
      { text: state, colour: COLOURS[state] },
      protocol,
      socket.startsWith(`${context.profile.home}/`) ? `~${socket.slice(context.profile.home.length)}` : socket,
      reason,
    ]);
    if (context.json) console.log(jsonLine(hosts));
    else printTable([header("HOST", "STATE", "PROTOCOL", "SOCKET", "REASON"), ...rows], context.env);
    if (taken) return 0;
    return hosts.every(({ code }) => code === "unreachable") ? 2 : 3;
  },
});
