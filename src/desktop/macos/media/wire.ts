// What the app and its media child say to each other: a line of JSON for each request, and one for its reply.
import * as z from "zod/mini";

const id = z.string();
const video = { durationMs: z.number(), includeAudio: z.boolean(), path: z.string() };
const axis = z.enum(["pan", "tilt", "zoom"]);
const range = z.object({
  current: z.int(),
  min: z.int(),
  max: z.int(),
  step: z.int(),
  default: z.optional(z.int()),
});

export const requestSchema = z.discriminatedUnion("job", [
  z.object({ job: z.literal("list") }),
  z.object({ job: z.literal("snap"), id, delayMs: z.number() }),
  z.object({ job: z.literal("clip"), id, ...video }),
  z.object({ job: z.literal("record"), displayId: z.int(), fps: z.number(), ...video }),
  z.object({ job: z.literal("read"), id }),
  z.object({ job: z.literal("write"), id, values: z.partialRecord(axis, z.int()) }),
]);
export type MediaRequest = z.infer<typeof requestSchema>;
export type RecordRequest = Extract<MediaRequest, { job: "record" }>;

export const RESULTS = {
  list: z.array(
    z.object({ id, name: z.string(), position: z.enum(["front", "back", "unspecified"]), deviceType: z.string() }),
  ),
  /** In base64. */
  snap: z.string(),
  clip: z.object({ hasAudio: z.boolean() }),
  read: z.partialRecord(axis, range),
  write: z.null(),
};

export const replySchema = z.union([
  z.object({ error: z.object({ code: z.string(), message: z.string() }) }),
  z.object({ result: z.unknown() }),
]);
