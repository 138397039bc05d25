import * as z from "zod/mini";

export const jobSchema = z.object({
  id: z.string(),
  command: z.string(),
  cwd: z.string(),
  agent: z.optional(z.string()),
  session: z.optional(z.string()),
  startedAt: z.string(),
});
export type JobSummary = z.infer<typeof jobSchema>;

export const jobEndSchema = z.object({
  id: z.string(),
  /** "interrupted": its caller left, or the app was paused or stopped. */
  state: z.enum(["exited", "timed-out", "cancelled", "interrupted"]),
  exitCode: z.nullish(z.int()),
  signal: z.nullish(z.string()),
});
export type JobEnd = z.infer<typeof jobEndSchema>;

/** Sent ahead of the reply to `jobs.follow`. */
export const jobOutputSchema = z.object({
  stream: z.enum(["stdout", "stderr"]),
  base64: z.string(),
  /** How many bytes before these the follower does not get. */
  skipped: z.int(),
});
