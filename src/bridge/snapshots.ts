import type { AppWindow } from "../desktop/desktop.ts";
import type { ElementTree } from "../desktop/elements.ts";
import { BridgeError } from "./errors.ts";

export const SNAPSHOT_LIMITS = { maxEntries: 50, lifetimeMs: 10 * 60_000, maxBytes: 32 * 1024 * 1024 };

/** A window's elements as this host read them. Only these can be acted on: what a client stores is just kept. */
export interface Reading {
  window: AppWindow;
  tree: ElementTree;
}

export interface Contents {
  /** As JSON text, whose size in memory is known. */
  detection?: string;
  reading?: Reading;
  bundleId?: string;
  /** Only stored and returned to the client. The host never opens these files. */
  screenshotPath?: string;
  annotatedScreenshotPath?: string;
}

export interface Snapshot extends Contents {
  id: string;
  createdAt: number;
  /** When its observation began, which an invalidation is compared with. */
  observedAt: number;
  accessedAt: number;
  bytes: number;
  /** Still being made, or overtaken by an action: it is found by its id alone. */
  hidden?: "pending" | "invalidated";
  expiry: Timer;
}

/** Kept in memory. Beyond a limit the oldest goes. */
export class SnapshotStore {
  private readonly snapshots = new Map<string, Snapshot>();

  constructor(private readonly limits = SNAPSHOT_LIMITS) {}

  create(pendingAt?: number, id: string = crypto.randomUUID().toUpperCase()): Snapshot {
    const now = Date.now();
    const snapshot: Snapshot = {
      id,
      createdAt: now,
      observedAt: pendingAt ?? now,
      accessedAt: now,
      bytes: 0,
      hidden: pendingAt === undefined ? undefined : "pending",
      expiry: setTimeout(() => this.remove((other) => other === snapshot), this.limits.lifetimeMs).unref(),
    };
    this.snapshots.set(id, snapshot);
    this.makeRoom(snapshot);
    return snapshot;
  }

  /** Makes the snapshot if there is none. From here on the store disposes of the `reading`. */
  store(id: string | undefined, contents: Contents): Snapshot {
    const existing = id === undefined ? undefined : this.snapshots.get(id);
    const { detection, reading, bundleId, screenshotPath, annotatedScreenshotPath } = { ...existing, ...contents };
    const labels = reading?.tree.elements.flatMap(({ label, value }) => [label, value]) ?? [];
    const texts = [detection, bundleId, screenshotPath, annotatedScreenshotPath, ...labels];
    const bytes = texts.reduce((sum, text) => sum + Buffer.byteLength(text ?? ""), 0);
    if (bytes > this.limits.maxBytes) {
      release(contents.reading);
      throw new BridgeError("invalidRequest", `A snapshot holds at most ${this.limits.maxBytes} bytes, not ${bytes}.`);
    }
    if (contents.reading) release(existing?.reading);
    const snapshot = Object.assign(existing ?? this.create(undefined, id), contents, { bytes, accessedAt: Date.now() });
    this.makeRoom(snapshot);
    return snapshot;
  }

  get(id: string): Snapshot {
    const snapshot = this.snapshots.get(id);
    if (!snapshot) throw notFound("That snapshot does not exist, or has expired.");
    snapshot.accessedAt = Date.now();
    return snapshot;
  }

  /** The newest first. */
  list(): Snapshot[] {
    return [...this.snapshots.values()].reverse();
  }

  latest(bundleId?: string): Snapshot {
    const snapshot = this.list().find((one) => !one.hidden && (bundleId === undefined || one.bundleId === bundleId));
    if (!snapshot) throw notFound("There is no recent snapshot.");
    return snapshot;
  }

  /** Keeps those observed by `cutoff` from being the latest, and publishes `preserved`. Gives the one overtaken. */
  invalidate(cutoff: number, preserved?: string): Snapshot | undefined {
    const overtaken = this.list().filter(({ id, observedAt }) => id !== preserved && observedAt <= cutoff);
    const latest = overtaken.find(({ hidden }) => !hidden);
    for (const snapshot of overtaken) snapshot.hidden = "invalidated";
    const kept = preserved === undefined ? undefined : this.snapshots.get(preserved);
    if (kept?.hidden === "pending") kept.hidden = undefined;
    return latest;
  }

  /** Gives how many went. */
  remove(matches: (snapshot: Snapshot) => boolean = () => true): number {
    const going = this.list().filter(matches);
    for (const { id, expiry, reading } of going) {
      this.snapshots.delete(id);
      clearTimeout(expiry);
      release(reading);
    }
    return going.length;
  }

  private makeRoom(kept: Snapshot): void {
    for (const oldest of this.snapshots.values()) {
      const bytes = this.list().reduce((sum, snapshot) => sum + snapshot.bytes, 0);
      if (this.snapshots.size <= this.limits.maxEntries && bytes <= this.limits.maxBytes) return;
      if (oldest !== kept) this.remove((snapshot) => snapshot === oldest);
    }
  }
}

function release(reading: Reading | undefined): void {
  void reading?.tree[Symbol.asyncDispose]();
}

function notFound(problem: string): BridgeError {
  return new BridgeError("notFound", `${problem} Take a new one.`, { kind: "snapshotNotFound" });
}
