import { type Call, type Crowding, type Recovery, ROUTES } from "./invariants.ts";

const CLAIMS = ["ran", "forbidden", "not run", "unknown"] as const;

function table(header: string[], rows: (string | number)[][]): string {
  return `${[header, header.map(() => "---"), ...rows].map((row) => `| ${row.join(" | ")} |`).join("\n")}\n`;
}

export function seconds(ms: number): string {
  return `${(ms / 1000).toFixed(1)} s`;
}

export function callTable(calls: readonly Call[]): string {
  const count = (route: string, claim: string): number =>
    calls.filter((call) => call.route === route && call.answer?.claim === claim).length;
  return table(
    ["Answers", ...CLAIMS],
    ROUTES.map((route) => [route, ...CLAIMS.map((claim) => count(route, claim))]),
  );
}

export function recoveryTable(recoveries: readonly (Recovery & { group: string })[]): string {
  const rows = [...Map.groupBy(recoveries, ({ group }) => group)].map(([group, all]) => {
    const slowest = ROUTES.map((route) => Math.max(...all.filter((one) => one.route === route).map(({ ms }) => ms)));
    return [group, all.length / ROUTES.length, ...slowest.map(seconds)];
  });
  return table(["Slowest recovery", "Rounds", ...ROUTES], rows);
}

export function crowdTable(crowdings: readonly Crowding[]): string {
  return table(
    ["Crowded socket", "Served", "Told busy", "Slowest answer"],
    crowdings.map(({ socket, served, busy, slowestMs }) => [socket, served, busy, `${Math.round(slowestMs)} ms`]),
  );
}
