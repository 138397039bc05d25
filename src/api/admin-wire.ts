import { join } from "node:path";
import * as z from "zod/mini";

/** In both directions. Lists of jobs and audit entries outgrow the control socket's frames. */
export const MAX_ADMIN_FRAME_BYTES = 8 * 1024 * 1024;

export function adminSocketPath(profileDir: string): string {
  return join(profileDir, "mac-admin.sock");
}

export const nodeStatusSchema = z.object({
  /** "pairing": the Gateway admits no call before `approveCommand` is run. */
  state: z.enum(["disconnected", "connecting", "pairing", "connected", "degraded"]),
  id: z.optional(z.string()),
  /** Those that it advertises. */
  commands: z.array(z.string()),
  /** Those of them that the Gateway's policy drops. */
  dropped: z.array(z.string()),
  approveCommand: z.optional(z.string()),
  error: z.optional(z.string()),
  nextAttemptAt: z.optional(z.string()),
  /** What the owner has to do, a sentence each. */
  advice: z.array(z.string()),
});
export type NodeStatus = z.infer<typeof nodeStatusSchema>;

export const permissionMapSchema = z.record(z.string(), z.boolean());

export const appDescriptionSchema = z.object({
  pid: z.int(),
  executable: z.string(),
  /** The PATH that it was started with, and the one that commands get. */
  ownPath: z.string(),
  searchPath: z.string(),
  /** Absent without a desktop. */
  permissions: z.optional(permissionMapSchema),
});
export type AppDescription = z.infer<typeof appDescriptionSchema>;
