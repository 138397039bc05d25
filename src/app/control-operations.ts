import { type AppStatus, type ControlRequest, type GatewayStatus, SWIFT_EPOCH_MS } from "../api/control-wire.ts";
import type { Handlers } from "../api/operation-server.ts";
import { type NameOn, OPERATIONS } from "../api/operations.ts";
import { codeOf, Failure, messageOf } from "../base/failure.ts";
import { BUILD, VERSION } from "../base/version.ts";
import type { Attempt } from "./attempt.ts";
import type { AppNode } from "./node/app-node.ts";
import type { Primary } from "./primary/primary.ts";
import type { SavedGateways } from "./saved/saved-gateways.ts";

/** Upstream's codes, which scripts match on. Any other failure takes the code of its operation. */
const CONTROL_CODES = new Set([
  ...["cancelled", "stopping", "invalid_request", "busy", "not_found", "ambiguous_name", "superseded"],
  ...["primary_failed", "gateway_failed", "sign_in_failed", "operation_failed"],
]);
/** A wait for a connection ends this long before the caller's deadline, so that the reply still reaches it. */
const REPLY_MARGIN_MS = 500;

/** Upstream's seven operations. Only one that changes something runs at a time, and reads go on meanwhile. */
export function controlOperations(
  profile: string,
  primary: Primary,
  saved: SavedGateways,
  node: AppNode,
): Handlers<NameOn<"control">> {
  let changing: string | undefined;
  function handler<Result>(
    name: NameOn<"control">,
    handle: (request: ControlRequest, attempt: Attempt) => Promise<Result>,
  ) {
    const changes = OPERATIONS[name].effect === "changes";
    const code = name === "primary.set" || name === "primary.clear" ? "primary_failed" : "gateway_failed";
    return async (request: ControlRequest, { signal }: Pick<Attempt, "signal">): Promise<Result> => {
      if (changes && changing)
        throw new Failure("busy", `${changing} is still in progress. Try again when it has ended.`);
      if (changes) changing = name;
      const leftMs = (request.deadline ?? Number.POSITIVE_INFINITY) * 1000 + SWIFT_EPOCH_MS - Date.now();
      try {
        return await handle(request, { signal, patienceMs: Math.max(leftMs - REPLY_MARGIN_MS, leftMs / 2, 0) });
      } catch (error) {
        throw CONTROL_CODES.has(codeOf(error) ?? "") ? error : new Failure(code, messageOf(error));
      } finally {
        if (changes) changing = undefined;
      }
    };
  }

  const list = async (): Promise<GatewayStatus[]> => {
    const hosted = primary.hostedEntry();
    return [...(hosted ? [hosted] : []), ...(await saved.list())];
  };
  const status = async ({ withAgentExec }: ControlRequest, { signal }: Attempt): Promise<AppStatus> => ({
    primary: primary.status(),
    gateways: await list(),
    app: { version: VERSION, build: BUILD, profile },
    localGateway: primary.localGatewayStatus(),
    node: primary.linkState && node.status(),
    agentExec: withAgentExec ? await node.agentExec(signal) : undefined,
  });
  const savedEntry = ({ idOrName }: ControlRequest): string => {
    const text = idOrName?.trim();
    if (!text) throw new Failure("invalid_request", "Name the Gateway in idOrName.");
    const hosted = primary.hostedEntry();
    if (hosted && (text === hosted.id || text.toLowerCase() === hosted.name.toLowerCase()))
      throw new Failure("invalid_request", "This computer's own Gateway follows the setting gateway.hostWithRemote.");
    return text;
  };

  return {
    status: handler("status", status),
    "primary.set": handler("primary.set", (request, attempt) => primary.set(request, attempt)),
    "primary.clear": handler("primary.clear", () => primary.clear()),
    "gateway.list": handler("gateway.list", list),
    "gateway.add": handler("gateway.add", (request, attempt) => saved.add(request, attempt)),
    "gateway.remove": handler("gateway.remove", (request) => saved.remove(savedEntry(request))),
    "gateway.reconnect": handler("gateway.reconnect", (request, attempt) =>
      saved.reconnect(savedEntry(request), attempt),
    ),
  };
}
