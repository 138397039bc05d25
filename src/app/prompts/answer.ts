import { Failure } from "../../base/failure.ts";
import type { Offer, Prompt } from "../../exec/prompt.ts";
import type { Scope } from "../../policy/grants/widths.ts";
import type { Decision } from "../../policy/request.ts";
import type { AuditEvent, Source } from "../../state/audit/record.ts";
import { addGrants, describeGrant, type ListedGrant } from "../../state/grants/grants.ts";
import type { State } from "../../state/state.ts";
import { MAX_NOTE_LENGTH, NOTE_TOO_LONG, takesNote } from "./prompt-text.ts";

/** With a grant the decision is "allow-once": the grant is stored here, and whoever asked need not know of it. */
export interface Answer {
  decision: Decision;
  /** Without a duration it lasts until it is revoked. */
  grant?: { scope: Scope; durationMs?: number };
  /** With a denial: the owner's words for the agent. */
  note?: string;
}

export interface Answerer extends Source {
  by: string;
}

/** Throws for a note that cannot reach the agent. */
export function checkNote(prompt: Prompt, { decision, note }: Answer): void {
  if (note === undefined) return;
  if (decision !== "deny" || !takesNote(prompt))
    throw new Failure("usage", "Only the denial of an agent's command takes a note. The request still waits.");
  if (note.length > MAX_NOTE_LENGTH) throw new Failure("usage", `${NOTE_TOO_LONG} The request still waits.`);
}

/** The offer that an answer takes up, if any. Throws for an answer that the prompt did not offer. */
export function offerTaken({ choices, offers = [], folder }: Prompt, { decision, grant }: Answer): Offer | undefined {
  if (decision !== "deny" && (!choices.includes(decision) || (grant && decision !== "allow-once")))
    throw new Failure("usage", `This request takes only ${choices.join(", ")}. It still waits.`);
  if (!grant || decision === "deny") return undefined;
  if (folder !== undefined)
    throw new Failure("usage", "This asks about a folder, and takes a plain allow or deny. It still waits.");
  const offer = offers.find(({ scope }) => scope === grant.scope);
  if (offer) return offer;
  const advice =
    offers.length > 0
      ? `Choose ${offers.map(({ scope }) => scope).join(" or ")}, or allow it once`
      : "It can only be allowed once: no grant covers what it does besides starting programs, a rule, ask: always or a request without an agent";
  throw new Failure(
    "usage",
    `The scope "${grant.scope}" does not fit this command. ${advice}. The request still waits.`,
  );
}

/** Records an answer, and stores the grant that it gives. */
export async function applyAnswer(
  state: State,
  prompt: Prompt,
  answer: Answer,
  { by, ...source }: Answerer,
): Promise<ListedGrant | undefined> {
  const { agentId, command, cwd } = prompt;
  const verdict = answer.decision === "deny" ? "deny" : "allow";
  const about: Omit<AuditEvent, "kind"> = {
    ...source,
    agent: agentId,
    session: prompt.sessionKey,
    command,
    cwd,
    verdict,
  };
  const noted = answer.note ? `, with the note: ${answer.note}` : "";
  state.audit.record({ ...about, kind: "answer", reason: `${answer.decision}, by ${by}${noted}` });

  const offer = offerTaken(prompt, answer);
  if (!offer || agentId === undefined) return undefined;
  const grants = await addGrants(state, agentId, offer.widths, answer.grant?.durationMs);
  for (const grant of grants) state.audit.record({ ...about, kind: "grant", reason: describeGrant(grant) });
  const [first] = grants;
  return first && { ...first, id: grants.map(({ id }) => id).join(", "), scope: offer.scope, allows: offer.allows };
}
