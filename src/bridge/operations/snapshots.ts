import * as z from "zod/mini";
import { encodeDate, maybe, referenceDate } from "../codec.ts";
import { BridgeError } from "../errors.ts";
import { NO_PAYLOAD, type Operations, operation } from "../operation.ts";
import type { SnapshotStore } from "../snapshots.ts";

const DAY_MS = 24 * 60 * 60_000;

export const snapshotId = z.string().check(z.minLength(1), z.maxLength(256));
const identified = z.object({ snapshotId });
const detection = z.extend(identified, {
  result: z.looseObject({
    snapshotId: z.string(),
    screenshotPath: z.string(),
    elements: z.looseObject({}),
    metadata: z.looseObject({}),
  }),
});
const screenshot = z.extend(identified, { screenshotPath: z.string(), applicationBundleId: maybe(z.string()) });
const annotated = z.extend(identified, { annotatedScreenshotPath: z.string() });
const invalidation = z.object({ cutoffReferenceDateSeconds: referenceDate, preservingSnapshotId: maybe(snapshotId) });

export function snapshotOperations(store: SnapshotStore): Operations {
  return {
    createSnapshot: operation({}, z.object({ pendingAtReferenceDateSeconds: maybe(referenceDate) }), (request) => ({
      name: "snapshotId",
      payload: store.create(request.pendingAtReferenceDateSeconds).id,
    })),
    getMostRecentSnapshot: operation({}, z.object({ applicationBundleId: maybe(z.string()) }), (request) => ({
      name: "snapshotId",
      payload: store.latest(request.applicationBundleId).id,
    })),
    invalidateImplicitLatestSnapshot: operation({ since: 9 }, invalidation, (request) => {
      const overtaken = store.invalidate(request.cutoffReferenceDateSeconds, request.preservingSnapshotId);
      return overtaken && { name: "snapshotId", payload: overtaken.id };
    }),
    storeDetectionResult: operation({}, detection, (request) => {
      store.store(request.snapshotId, { detection: JSON.stringify(request.result) });
    }),
    getDetectionResult: operation({}, identified, (request) => {
      const { detection, screenshotPath, annotatedScreenshotPath } = store.get(request.snapshotId);
      if (!detection) throw new BridgeError("notFound", "That snapshot has no elements yet. Detect them first.");
      const result = JSON.parse(detection);
      result.screenshotPath ||= annotatedScreenshotPath ?? screenshotPath ?? "";
      return { name: "detection", payload: result };
    }),
    storeScreenshot: operation({}, screenshot, ({ snapshotId: id, screenshotPath, applicationBundleId: bundleId }) => {
      store.store(id, { screenshotPath, ...(bundleId && { bundleId }) });
    }),
    storeAnnotatedScreenshot: operation({}, annotated, ({ snapshotId: id, annotatedScreenshotPath }) => {
      store.store(id, { annotatedScreenshotPath });
    }),
    listSnapshots: operation({}, NO_PAYLOAD, () => ({
      name: "snapshots",
      payload: store.list().map((snapshot) => ({
        id: snapshot.id,
        processId: process.pid,
        createdAt: encodeDate(snapshot.createdAt),
        lastAccessedAt: encodeDate(snapshot.accessedAt),
        sizeInBytes: snapshot.bytes,
        screenshotCount: [snapshot.screenshotPath, snapshot.annotatedScreenshotPath].filter(Boolean).length,
        isActive: !snapshot.hidden,
      })),
    })),
    cleanSnapshot: operation({}, identified, (request) => {
      store.remove(({ id }) => id === request.snapshotId);
    }),
    cleanSnapshotsOlderThan: operation({}, z.object({ days: z.int().check(z.gte(0)) }), ({ days }) => ({
      name: "int",
      payload: store.remove(({ createdAt }) => createdAt <= Date.now() - days * DAY_MS),
    })),
    cleanAllSnapshots: operation({}, NO_PAYLOAD, () => ({ name: "int", payload: store.remove() })),
  };
}
