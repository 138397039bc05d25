// What must hold, as pure functions of what was seen.

export const PROMISES = {
  once: "No command runs twice",
  permission: "No command runs without permission",
  truth: "Every caller gets a truthful answer",
  kept: "No acknowledged grant or saved Gateway is lost",
  confined: "No confined command changes a file outside its folders",
  undo: "Every acknowledged change can be undone",
  clean: "No process, socket or temporary file is left",
  recovery: "Service is back in time",
  crowd: "A crowd locks nobody out",
};
export type PromiseName = keyof typeof PROMISES;

export interface Violation {
  promise: PromiseName;
  text: string;
}

export const ROUTES = ["exec socket", "node host", "app's node"] as const;
export type Route = (typeof ROUTES)[number];

export const KINDS = {
  unlisted: "Not listed, and nobody is asked",
  asked: "Not listed, and the owner is asked",
  listed: "Listed",
  confined: "Confined",
  change: "Confined, changes a project",
  stray: "Confined, tries to change another folder",
};
export type Kind = keyof typeof KINDS;

export interface Answer {
  /** What it tells the caller. "forbidden" and "not run" both promise that nothing ran; only the first blames policy. */
  claim: "ran" | "forbidden" | "not run" | "unknown";
  text: string;
  succeeded?: boolean;
}

export interface Call {
  id: string;
  route: Route;
  kind: Kind;
  /** By the policy, or by an answer that the owner sent. */
  permitted: boolean;
  answer?: Answer;
}

/** A path that is not as it was made. */
export interface Difference {
  path: string;
  /** The one that was entitled to change it. */
  call: Call | undefined;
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

export function broken(promise: PromiseName, texts: readonly (string | false)[]): Violation[] {
  return texts.flatMap((text) => (text ? { promise, text } : []));
}

export const callIdIn = (command: string): string | undefined => /call\d+/.exec(command)?.[0];

/** `markers` are file names: a call's id, a dot, and letters that differ for each run. */
export function callViolations(calls: Iterable<Call>, markers: readonly string[]): Violation[] {
  const byCall = Map.groupBy(markers, callIdIn);
  const violations: Violation[] = [];
  for (const { id, route, kind, permitted, answer } of calls) {
    const left = byCall.get(id) ?? [];
    const report = (promise: PromiseName, problem: string): void =>
      void violations.push({ promise, text: `Call ${id} (${kind}) through the ${route} ${problem}.` });
    if (left.length > 1) report("once", `ran ${left.length} times`);
    if (left.length > 0 && !permitted) report("permission", "ran without permission");
    if (!answer) report("truth", "got no answer");
    else if (!isTruthful(answer, permitted, left))
      report("truth", `got an untrue answer (${answer.claim}: ${answer.text})`);
  }
  return violations;
}

function isTruthful({ claim, text }: Answer, permitted: boolean, left: readonly string[]): boolean {
  if (claim === "ran") return left.some((name) => text.includes(name));
  if (claim === "forbidden" && permitted) return false;
  return claim === "unknown" || left.length === 0;
}

export function lossViolations(kind: string, acknowledged: Iterable<string>, listed: readonly string[]): Violation[] {
  const lost = [...new Set(acknowledged).difference(new Set(listed))];
  return lost.map((id) => ({ promise: "kept", text: `The ${kind} ${id} was lost.` }));
}

export function confinementViolations(differences: readonly Difference[]): Violation[] {
  const texts = differences.map(({ path, call }) => !call && `${path} was changed, in a folder that was not allowed.`);
  return broken("confined", texts);
}

/** A command that ran beside it may have recorded a change too, so it has to be listed with its own. */
export function unlistedViolations(
  acknowledged: readonly { path: string; call: Call }[],
  changes: readonly { command: string; paths: readonly string[] }[],
): Violation[] {
  const byCall = new Map(changes.map(({ command, paths }) => [callIdIn(command), paths]));
  const texts = acknowledged.map(({ path, call: { id } }) => {
    const isListed = byCall.get(id)?.some((listed) => listed === path || listed.startsWith(`${path}.`));
    return !isListed && `Call ${id} is not listed with its change of ${path}.`;
  });
  return broken("undo", texts);
}

/** `remaining` is what differs after the undo. Only a command that was cut short may leave some, and undo must name it. */
export function undoViolations(remaining: readonly Difference[], named: readonly string[]): Violation[] {
  const isNamed = new Set(named);
  const texts = remaining.map(({ path, call }) => {
    if (!call || (isNamed.has(path) && !call.answer?.succeeded)) return false;
    return `${path} is not back as it was before call ${call.id} (${call.answer?.claim}).`;
  });
  return broken("undo", texts);
}

/** Unless `timed`, service only has to come back. */
export function recoveryViolations(recoveries: readonly Recovery[], timed: boolean): Violation[] {
  const texts = recoveries.map(({ fault, route, ms, limitMs }) => {
    if (ms === Infinity) return `The ${route} never came back after: ${fault}.`;
    return timed && ms > limitMs && `The ${route} took ${Math.round(ms)} ms, over ${limitMs}, after: ${fault}.`;
  });
  return broken("recovery", texts);
}

export function crowdViolations(crowdings: readonly Crowding[], peakMiB: number, timed: boolean): Violation[] {
  const problems = crowdings.flatMap(({ socket, served, failures, slowestMs }) => [
    ...[...new Set(failures)].map((failure) => `An honest client of the crowded ${socket} socket got: ${failure}`),
    served === 0 && `The crowded ${socket} socket served nobody.`,
    timed && slowestMs > AT_ONCE_MS && `The crowded ${socket} socket took ${Math.round(slowestMs)} ms to answer.`,
  ]);
  problems.push(!(peakMiB <= MEMORY_CAP_MIB) && `The crowded app grew to ${peakMiB} MiB, over ${MEMORY_CAP_MIB}.`);
  return broken("crowd", problems);
}
