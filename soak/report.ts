import {
  type Call,
  type Crowding,
  KINDS,
  PROMISES,
  type PromiseName,
  type Recovery,
  ROUTES,
  type Violation,
} from "./invariants.ts";

const CLAIMS = ["ran", "forbidden", "not run", "unknown"] as const;
const SHOWN_FOR_EACH_PROMISE = 10;

function table(header: string[], rows: (string | number)[][]): string {
  return `${[header, header.map(() => "---"), ...rows].map((row) => `| ${row.join(" | ")} |`).join("\n")}\n`;
}

export function seconds(ms: number): string {
  return `${(ms / 1000).toFixed(1)} s`;
}

export function number(count: number): string {
  return count.toLocaleString("en-US");
}

export function callTables(calls: readonly Call[]): string {
  const row = (name: string, isCounted: (call: Call) => boolean): string[] => {
    const byClaim = Map.groupBy(calls.filter(isCounted), ({ answer }) => answer?.claim);
    return [name, ...CLAIMS.map((claim) => number(byClaim.get(claim)?.length ?? 0))];
  };
  const byKind = Object.entries(KINDS).map(([kind, name]) => row(name, (call) => call.kind === kind));
  const byRoute = ROUTES.map((route) => row(route, (call) => call.route === route));
  return `${table(["Command", ...CLAIMS], byKind)}\n${table(["Route", ...CLAIMS], byRoute)}`;
}

export function violationLines(violations: readonly Violation[]): string[] {
  return [...Map.groupBy(violations, ({ promise }) => promise)].flatMap(([promise, all]) => [
    `Broken: ${PROMISES[promise]} (${all.length})`,
    ...all.slice(0, SHOWN_FOR_EACH_PROMISE).map(({ text }) => `  ${text.replaceAll("\n", " ")}`),
  ]);
}

/** Reads back what `violationLines` wrote of one promise. */
export function reportedUnder(promise: PromiseName, printed: string): string[] {
  const lines = new RegExp(`^Broken: ${PROMISES[promise]} .*((?:\\n  .*)+)`, "m").exec(printed)?.[1];
  return lines?.split("\n  ").slice(1) ?? [];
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
