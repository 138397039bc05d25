import { existsSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../base/failure.ts";
import { acquireLease, type Lease } from "../ipc/lease.ts";
import type { Profile } from "../state/profile.ts";

/** A node host has no socket. One that runs commands holds this from its first until a pause has ended them all. */
export class BusyLock {
  private readonly path: string;
  private lease: Lease | undefined;

  constructor({ hostDir }: Profile) {
    this.path = join(hostDir, "node-busy.lock");
  }

  /** False while another process holds it. */
  take(): boolean {
    try {
      if (this.lease) this.lease.restore();
      else this.lease = acquireLease(this.path);
      return true;
    } catch (error) {
      if (codeOf(error) === "lease_held") return false;
      throw error;
    }
  }

  release(): void {
    this.lease?.release();
    this.lease = undefined;
  }

  isHeldElsewhere(): boolean {
    if (!existsSync(this.path)) return false;
    if (!this.take()) return true;
    this.release();
    return false;
  }
}
