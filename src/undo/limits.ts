const GIB = 2 ** 30;
const HOUR_MS = 3_600_000;

export const LIMITS = {
  fileBytes: GIB,
  /** Files, folders and links in one allowed folder. */
  entries: 500_000,
  /** Folders within folders. */
  depth: 256,
  storeBytes: 20 * GIB,
  ageMs: 14 * 24 * HOUR_MS,
  /** A full store drops no change younger than this, so that a command cannot push out the one before it. */
  protectedMs: HOUR_MS,
};

export type Limits = typeof LIMITS;

export function formatBytes(bytes: number): string {
  const unit = Math.min(3, Math.floor(Math.log2(bytes || 1) / 10));
  return `${Number((bytes / 1024 ** unit).toFixed(1))} ${["bytes", "KiB", "MiB", "GiB"][unit]}`;
}
