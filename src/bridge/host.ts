import { messageOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import type { Claim } from "../ipc/keeper.ts";
import { type Admit, type Listener, listen, type Refusal } from "../ipc/listener.ts";
import { BridgeError, errorReply } from "./errors.ts";
import { lockPathOf, recordOf, requireReplaceable, writeRecord } from "./lease-record.ts";
import { MAX_MESSAGE_BYTES, TRANSFER_MS } from "./protocol.ts";
import { BridgeService, type ServiceOptions } from "./service.ts";

const DRAIN_MS = 1000;
/** A refused client may try again at once, many times. */
const REFUSAL_LOG_GAP_MS = 1000;

export interface HostOptions extends ServiceOptions {
  path: string;
  admit: Admit;
  transferMs?: number;
}

/** Throws "lease_held" or "path_taken" if another host has the path. */
export async function hostBridge(options: HostOptions): Promise<Listener & Claim> {
  const { path, admit, transferMs = TRANSFER_MS } = options;
  const service = new BridgeService(options);
  let loggedAt = -Infinity;

  function refusal(reason: Refusal, cause: unknown): string | undefined {
    if (reason === "too-large" || reason === "idle") return undefined;
    if (reason === "not-utf8") return errorReply(new BridgeError("decodingFailed", "The request is not UTF-8."));
    if (reason === "busy") return errorReply(new BridgeError("serverBusy", "The host is busy. Try again."));
    if (performance.now() - loggedAt >= REFUSAL_LOG_GAP_MS) {
      loggedAt = performance.now();
      const why = messageOf(cause ?? "It runs as another user.");
      log.warn(`Refused a bridge client. ${why}`);
      options.audit?.refused({ origin: "bridge" }, why);
    }
    return errorReply(new BridgeError("unauthorizedClient", "Bridge client is not authorized"));
  }

  const listener = listen({
    path,
    lockPath: lockPathOf(path),
    framing: "eof",
    maxRequestBytes: MAX_MESSAGE_BYTES,
    // One large picture that waits for its reader must not turn the others away.
    limits: { idleMs: transferMs, drainMs: DRAIN_MS, maxUnreadBytes: 2 * MAX_MESSAGE_BYTES },
    onLease: () => requireReplaceable(path),
    admit,
    refusal,
    serve: (request, { signal, peer }) => service.handle(request, signal, peer.pid),
  });
  try {
    writeRecord(path, recordOf(path));
  } catch (error) {
    await listener.stop();
    throw error;
  }

  let stopped: Promise<void> | undefined;
  const stop = async (): Promise<void> => {
    // The socket goes at once, and the lease only after the drain.
    const drained = listener.stop();
    try {
      writeRecord(path, "");
    } catch (error) {
      log.warn(`Cannot clear ${lockPathOf(path)}: ${messageOf(error)}`);
    }
    await drained;
    service.close();
  };
  const restore = async (): Promise<boolean> => {
    const restored = await listener.restore();
    if (restored) writeRecord(path, recordOf(path));
    return restored;
  };
  return { paths: () => listener.paths(), restore, stop: () => (stopped ??= stop()) };
}
