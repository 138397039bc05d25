import type { Command, HostContext, Offer } from "../command.ts";

/** What `hostedCommands` makes. A node host that only forwards declares these, and loads no more than this file. */
export const HOSTED_OFFERS: readonly Offer[] = [];

/** The commands of what the owner has configured this machine to host. */
export function hostedCommands(_context: HostContext): Command[] {
  return [];
}
