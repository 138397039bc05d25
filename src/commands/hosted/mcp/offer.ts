import type { Offer } from "../../command.ts";

/** Declared even without servers, as upstream does, so that adding one needs no new pairing. */
export const MCP_CALL: Offer = {
  name: "mcp.tools.call.v1",
  effect: "calls-tool",
  // The arguments may hold anything.
  subject: ({ server, tool }) => [server, tool],
};
