import type * as z from "zod/mini";
import type { Context } from "../cli/grammar/command.ts";
import { adminSocketPath, MAX_ADMIN_FRAME_BYTES } from "./admin-wire.ts";
import { withApp } from "./launch.ts";
import { callOperation, type OperationCall, understood } from "./operation-client.ts";

const START_TIMEOUT_MS = 15_000;
const DEFAULT_TIMEOUT_MS = 15_000;

export interface AdminOptions extends Partial<Pick<OperationCall, "timeoutMs" | "signal" | "onLine">> {
  /** Starts a stopped app. Otherwise that is "unreachable". */
  launch?: boolean;
}

/** One operation on the app's admin socket. */
export async function admin<T>(
  { profile, env }: Pick<Context, "profile" | "env">,
  request: { operation: string; [field: string]: unknown },
  result: z.ZodMiniType<T>,
  { launch = false, timeoutMs = DEFAULT_TIMEOUT_MS, ...rest }: AdminOptions = {},
): Promise<T> {
  const limits = { maxRequestBytes: MAX_ADMIN_FRAME_BYTES, maxReplyBytes: MAX_ADMIN_FRAME_BYTES, timeoutMs };
  const call = (): Promise<unknown> =>
    callOperation(request, { path: adminSocketPath(profile.profileDir), ...limits, ...rest });
  return understood(result, await withApp({ profile, env, launch, timeoutMs: START_TIMEOUT_MS }, call));
}
