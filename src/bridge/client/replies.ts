// What the client reads of a reply. It is lenient about the rest, since the host may be another program's, and newer.
import * as z from "zod/mini";
import { data, maybe, rect } from "../codec.ts";

const text = maybe(z.string());
const flag = maybe(z.boolean());

const element = z.object({
  id: z.string(),
  type: z.string(),
  bounds: rect,
  isEnabled: z.boolean(),
  isSelected: flag,
  label: text,
  value: text,
});

const window = z.object({ window_id: z.int(), title: z.string(), bounds: rect, isMinimized: z.boolean() });

/** By the reply's case. */
export const REPLIES = {
  ok: z.unknown(),
  error: z.object({ code: z.string(), message: z.string(), kind: text, operationMayHaveCompleted: flag }),
  handshake: z.object({
    negotiatedVersion: z.object({ major: z.int(), minor: z.int().check(z.gte(0)) }),
    build: text,
    supportedOperations: z.array(z.string()),
    enabledOperations: maybe(z.array(z.string())),
    permissions: maybe(z.object({ screenRecording: flag, accessibility: flag })),
    permissionTags: maybe(z.record(z.string(), z.array(z.string()))),
  }),
  capture: z.object({ imageData: data, warning: text }),
  applications: z.array(
    z.object({
      processIdentifier: z.int(),
      name: z.string(),
      bundleIdentifier: text,
      isActive: z.boolean(),
      isHidden: z.boolean(),
      windowCount: z.int(),
    }),
  ),
  window: maybe(window),
  windows: z.array(window),
  elementDetection: z.object({
    snapshotId: z.string(),
    elements: z.record(z.string(), z.array(element)),
    metadata: z.object({
      warnings: z.array(z.string()),
      windowContext: maybe(z.object({ applicationName: text, windowTitle: text, windowID: maybe(z.int()) })),
      truncationInfo: maybe(z.record(z.string(), z.unknown())),
    }),
  }),
};

export type ReplyCase = keyof typeof REPLIES;
export type Reply<Case extends ReplyCase> = z.infer<(typeof REPLIES)[Case]>;
export type SeenElement = z.infer<typeof element>;
