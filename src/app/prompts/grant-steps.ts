import { escapeForDisplay } from "../../base/display.ts";
import type { Offer } from "../../exec/prompt.ts";
import type { Scope } from "../../policy/grants/widths.ts";
import type { Answer } from "./answer.ts";

export const MORE = "More…";

const SCOPE_LABELS: Record<Scope, string> = {
  exact: "Exact",
  subcommand: "Subcommand",
  script: "Script",
  program: "Program",
};

const LIFETIMES: [label: string, durationMs: number | undefined][] = [
  ["10 minutes", 10 * 60_000],
  ["1 hour", 60 * 60_000],
  ["8 hours", 8 * 60 * 60_000],
  ["Always", undefined],
];

/** Labels are our own words, since zenity takes them in its argv. What comes from the request is in the texts. */
export interface Step {
  heading: string;
  /** Escaped for display. */
  explanations: [label: string, text: string][];
  labels: string[];
}

/** Leads through the width and the lifetime. `choose` gives a label's index, or any other number to go back. */
export async function chooseGrant(
  offers: readonly Offer[],
  choose: (step: Step) => Promise<number>,
): Promise<Answer | undefined> {
  // A script that is run directly is its own program.
  const distinct = offers.filter((offer, index) => offer.allows !== offers[index - 1]?.allows);
  const explain = ({ scope, allows }: Offer): [string, string] => [SCOPE_LABELS[scope], escapeForDisplay(allows)];
  for (;;) {
    const explanations = distinct.map(explain);
    const labels = explanations.map(([label]) => label);
    const offer = distinct[await choose({ heading: "Allow how much, without asking again?", explanations, labels })];
    if (!offer) return undefined;
    const step = { heading: "Allow this for how long?", explanations: [explain(offer)] };
    const lifetime = LIFETIMES[await choose({ ...step, labels: LIFETIMES.map(([label]) => label) })];
    if (lifetime) return { decision: "allow-once", grant: { scope: offer.scope, durationMs: lifetime[1] } };
  }
}
