import { type Host, hostsOf, LOCAL, type Probe, probe, type Search } from "../bridge/client/hosts.ts";

function report({ name, socket }: Host, { client, unfit }: Probe, taken: string | undefined) {
  const state: "passed-over" | "taken" | "standby" = unfit ? "passed-over" : name === taken ? "taken" : "standby";
  const { negotiatedVersion: version, build, permissions, supportedOperations } = client?.handshake ?? {};
  const missing = (["screenRecording", "accessibility"] as const).filter((grant) => permissions && !permissions[grant]);
  const reason = unfit?.message ?? (name === taken ? "It is the first that answers." : `${taken} comes first.`);
  const notes = [
    missing.length > 0 && `It lacks ${missing.join(" and ")}.`,
    !unfit && name === LOCAL && "It sends no input while the app is running.",
  ];
  return {
    name,
    socket,
    state,
    code: unfit?.code,
    reason: [reason, ...notes].filter(Boolean).join(" "),
    protocol: version && `${version.major}.${version.minor}`,
    build,
    permissions,
    operations: supportedOperations,
  };
}

/** Each bridge host, and why it is taken or passed over. */
export async function surveyHosts(search: Search): Promise<ReturnType<typeof report>[]> {
  await using held = new AsyncDisposableStack();
  const probed = await Promise.all(
    hostsOf(search).map(async (host) => ({ host, found: await probe(host, search, [], held) })),
  );
  const taken = probed.find(({ found }) => !found.unfit)?.host.name;
  return probed.map(({ host, found }) => report(host, found, taken));
}
