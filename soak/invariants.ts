// What must hold, as pure functions of what was seen.

export const ROUTES = ["exec socket", "node host", "app's node"] as const;
export type Route = (typeof ROUTES)[number];

export interface Answer {
  /** What it tells the caller. "forbidden" and "not run" both promise that nothing ran; only the first blames policy. */
  claim: "ran" | "forbidden" | "not run" | "unknown";
  text: string;
}

export interface Call {
  id: string;
  route: Route;
  /** By the allowlist, or by an answer that the owner sent. */
  permitted: boolean;
  answer?: Answer;
}

export interface Recovery {
  fault: string;
  route: Route;
  /** Infinity if service never came back. */
  ms: number;
  limitMs: number;
}

export interface Crowding {
  socket: string;
  served: number;
  busy: number;
  /** Any other answer to an honest client. */
  failures: string[];
  slowestMs: number;
}

export const MEMORY_CAP_MIB = 256;
const AT_ONCE_MS = 1000;

/** `markers` are file names: a call's id, a dot, and letters that differ for each run. */
export function callViolations(calls: readonly Call[], markers: readonly string[]): string[] {
  const byCall = Map.groupBy(markers, (name) => name.split(".")[0]);
  return calls.flatMap(({ id, route, permitted, answer }) => {
    const left = byCall.get(id) ?? [];
    const problems = [
      left.length > 1 && `ran ${left.length} times`,
      left.length > 0 && !permitted && "ran without permission",
      !answer && "got no answer",
      answer && !isTruthful(answer, permitted, left) && `got an untrue answer (${answer.claim}: ${answer.text})`,
    ];
    return problems.flatMap((problem) => (problem ? `Call ${id} through the ${route} ${problem}.` : []));
  });
}

function isTruthful({ claim, text }: Answer, permitted: boolean, left: readonly string[]): boolean {
  if (claim === "ran") return left.some((name) => text.includes(name));
  if (claim === "forbidden" && permitted) return false;
  return claim === "unknown" || left.length === 0;
}

export function lossViolations(kind: string, acknowledged: Iterable<string>, listed: readonly string[]): string[] {
  return [...new Set(acknowledged).difference(new Set(listed))].map((id) => `The ${kind} ${id} was lost.`);
}

/** Unless `timed`, service only has to come back. */
export function recoveryViolations(recoveries: readonly Recovery[], timed: boolean): string[] {
  return recoveries.flatMap(({ fault, route, ms, limitMs }) => {
    if (ms === Infinity) return `The ${route} never came back after: ${fault}.`;
    return timed && ms > limitMs ? `The ${route} took ${Math.round(ms)} ms, over ${limitMs}, after: ${fault}.` : [];
  });
}

export function crowdViolations(crowdings: readonly Crowding[], peakMiB: number, timed: boolean): string[] {
  const problems = crowdings.flatMap(({ socket, served, failures, slowestMs }) => [
    ...[...new Set(failures)].map((failure) => `An honest client of the crowded ${socket} socket got: ${failure}`),
    served === 0 && `The crowded ${socket} socket served nobody.`,
    timed && slowestMs > AT_ONCE_MS && `The crowded ${socket} socket took ${Math.round(slowestMs)} ms to answer.`,
  ]);
  problems.push(!(peakMiB <= MEMORY_CAP_MIB) && `The crowded app grew to ${peakMiB} MiB, over ${MEMORY_CAP_MIB}.`);
  return problems.filter((problem) => problem !== false);
}
