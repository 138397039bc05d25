import {
  type AppStatus,
  type ControlRequest,
  controlRequestSchema,
  controlSocketPath,
  type GatewayStatus,
  MAX_CONTROL_FRAME_BYTES,
  SWIFT_EPOCH_MS,
} from "../api/control-wire.ts";
import { type Operation, operation, serveOperations } from "../api/operation-server.ts";
import { codeOf, Failure, messageOf } from "../base/failure.ts";
import { BUILD, VERSION } from "../base/version.ts";
import type { Admit, Listener } from "../ipc/listener.ts";
import type { Profile } from "../state/profile.ts";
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

type Handler = (request: ControlRequest, attempt: Attempt) => unknown;

function failingAs(code: string, handle: Handler): Operation {
  return operation(controlRequestSchema, async (request, { signal }) => {
    const leftMs = (request.deadline ?? Number.POSITIVE_INFINITY) * 1000 + SWIFT_EPOCH_MS - Date.now();
    try {
      return await handle(request, { signal, patienceMs: Math.max(leftMs - REPLY_MARGIN_MS, leftMs / 2, 0) });
    } catch (error) {
      throw CONTROL_CODES.has(codeOf(error) ?? "") ? error : new Failure(code, messageOf(error));
    }
  });
}

export function serveControl({ profileDir }: Profile, operations: Record<string, Operation>, admit: Admit): Listener {
  const limits = { maxRequestBytes: MAX_CONTROL_FRAME_BYTES, maxReplyBytes: MAX_CONTROL_FRAME_BYTES };
  return serveOperations({ path: controlSocketPath(profileDir), ...limits, admit, operations });
}

/** Upstream's seven operations. Those that change something share one slot, and reads go on meanwhile. */
export function controlOperations(
  profile: string,
  primary: Primary,
  saved: SavedGateways,
  node: AppNode,
): Record<string, Operation> {
  let changing: string | undefined;
  const alone =
    (handle: Handler): Handler =>
    async (request, attempt) => {
      if (changing) throw new Failure("busy", `${changing} is still in progress. Try again when it has ended.`);
      changing = request.operation;
      try {
        return await handle(request, attempt);
      } finally {
        changing = undefined;
      }
    };

  const list = async (): Promise<GatewayStatus[]> => {
    const hosted = primary.hostedEntry();
    return [...(hosted ? [hosted] : []), ...(await saved.list())];
  };
  const status = async (): Promise<AppStatus> => ({
    primary: primary.status(),
    gateways: await list(),
    app: { version: VERSION, build: BUILD, profile },
    localGateway: primary.localGatewayStatus(),
    node: primary.linkState && node.status(),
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
    status: failingAs("gateway_failed", status),
    "primary.set": failingAs(
      "primary_failed",
      alone((request, attempt) => primary.set(request, attempt)),
    ),
    "primary.clear": failingAs(
      "primary_failed",
      alone(() => primary.clear()),
    ),
    "gateway.list": failingAs("gateway_failed", list),
    "gateway.add": failingAs(
      "gateway_failed",
      alone((request, attempt) => saved.add(request, attempt)),
    ),
    "gateway.remove": failingAs(
      "gateway_failed",
      alone((request) => saved.remove(savedEntry(request))),
    ),
    "gateway.reconnect": failingAs(
      "gateway_failed",
      alone((request, attempt) => saved.reconnect(savedEntry(request), attempt)),
    ),
  };
}
