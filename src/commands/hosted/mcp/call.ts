import * as z from "zod/mini";
import { Failure } from "../../../base/failure.ts";
import type { Judge } from "../../../exec/judge.ts";
import { asRefusal } from "../../../policy/as-refusal.ts";
import { Refusal } from "../../../policy/refusal.ts";
import { eventually } from "../../../state/files/waiting.ts";
import { type Call, type Command, command } from "../../command.ts";
import { MCP_CALL } from "./offer.ts";
import type { McpServers } from "./servers.ts";

const name = z.string().check(z.trim(), z.minLength(1));
const callSchema = z.object({ server: name, tool: name, arguments: z._default(z.record(z.string(), z.unknown()), {}) });

async function requireAllowed(judge: Judge, { sessionKey, signal }: Call): Promise<void> {
  const agentId = /^agent:([^:]+):/.exec(sessionKey ?? "")?.[1];
  const { document } = await judge.state.approvals.read(signal);
  const { security } = await eventually(() => judge.policy(document, agentId), signal);
  if (security.value === "deny") throw new Refusal("security-deny", "the policy denies everything");
}

/** `servers` is absent while none has been configured. */
export const toolCall = (judge: Judge, servers: McpServers | undefined): Command =>
  command({
    ...MCP_CALL,
    schema: callSchema,
    async run({ server, tool, arguments: args }, call) {
      await requireAllowed(judge, call).catch((error: unknown) => {
        throw asRefusal(error);
      });
      if (!servers) throw new Failure("MCP_SERVER_UNAVAILABLE", `MCP server "${server}" is unavailable`);
      return servers.call(server, tool, args, call.signal);
    },
  });
