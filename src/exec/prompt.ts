import type { Width } from "../policy/grants/widths.ts";
import type { Decision } from "../policy/request.ts";

/** A grant that the owner may give instead of a plain answer. */
export interface Offer extends Omit<Width, "name"> {
  /** One for each program that is not listed. The offer's own pattern is the first that has its scope. */
  widths: readonly Width[];
  /** What it would allow, in plain words. */
  allows: string;
}

/** What a person is asked. Every text in it may come from an agent: escape it for display. */
export interface Prompt {
  command: string;
  cwd?: string;
  programs: readonly string[];
  agentId?: string;
  sessionKey?: string;
  /** The names of the variables that the request sets. */
  variables: readonly string[];
  /** Why it asks, in a few words each: "sed is not listed", "writes docs/index.md". */
  why?: readonly string[];
  /** Part of what it will run is known only at run time. */
  openEnded?: boolean;
  /** Whether the command will run in the sandbox. Absent when it is not ours to run. */
  confined?: boolean;
  /** The agent's own reason for leaving the sandbox. */
  agentSays?: string;
  /** The question is whether the agent may change this folder. The command runs either way. */
  folder?: string;
  /** The owner's rule that asks. */
  rule?: string;
  choices: readonly Decision[];
  offers?: readonly Offer[];
}

/** Puts a prompt to the owner. Throws a Refusal when there is no answer, and the signal's reason when the request ends. */
export type AskOwner = (prompt: Prompt, signal: AbortSignal) => Promise<Decision>;
