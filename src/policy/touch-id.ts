import type { Verdict } from "./decide.ts";
import type { RunRequest } from "./request.ts";

/** Under `approvals.touchId`, an approval from elsewhere is asked for again here: it may be a click in a browser. */
export function underTouchId(verdict: Verdict, request: RunRequest, judge: (other: RunRequest) => Verdict): Verdict {
  const { kind } = request.approval ?? {};
  if (verdict.kind !== "allow" || request.answeredHere || (kind !== "allow-once" && kind !== "allow-always"))
    return verdict;
  // The app itself answers the Gateway for what a grant covers. Such an approval adds nothing.
  const unapproved = kind === "allow-once" ? judge({ ...request, approval: undefined }) : undefined;
  return unapproved?.kind === "allow" && unapproved.listed ? verdict : { kind: "ask", reasons: [{ kind: "touch-id" }] };
}
