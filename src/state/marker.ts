import { closeSync, lstatSync, mkdirSync, openSync, unlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { codeOf, Failure, messageOf } from "../base/failure.ts";
import type { Profile } from "./profile.ts";

/** An empty file that says that the owner has paused or stopped a profile. Like the control socket, every client finds it. */
export class Marker {
  readonly path: string;

  constructor({ profileDir }: Profile, name: "paused" | "stopped") {
    this.path = join(profileDir, "host", name);
  }

  /** Undefined when its folder cannot be read. */
  isSet(): boolean | undefined {
    try {
      return lstatSync(this.path, { throwIfNoEntry: false }) !== undefined;
    } catch {
      return undefined;
    }
  }

  /** Whether this call changed it. Of several at once, only one does. */
  set(on: boolean): boolean {
    if (this.isSet() === on) return false;
    try {
      if (on) {
        mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
        closeSync(openSync(this.path, "wx", 0o600));
      } else unlinkSync(this.path);
      return true;
    } catch (error) {
      if (on ? this.isSet() : codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return false;
      throw new Failure("unwritable_file", `Cannot ${on ? "write" : "remove"} ${this.path}: ${messageOf(error)}.`);
    }
  }
}
