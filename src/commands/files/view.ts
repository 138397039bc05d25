import { join } from "node:path";
import { isWithin } from "../../base/paths.ts";
import type { Limits } from "../../confine/limits.ts";
import { type Access, accessTo } from "../../confine/places/access.ts";
import { Survey } from "../../confine/places/survey.ts";
import type { Places } from "../../confine/places.ts";
import { Directory, type Status } from "../../ffi/directory.ts";
import { Pace } from "../../undo/pace.ts";
import { fromBytePath, nameOf, parentOf, toBytePath } from "../../undo/paths.ts";
import type { HostContext } from "../command.ts";
import { failed } from "./replies.ts";

/** No files but views of the kernel. What the app finds there, such as its own variables, no confined command would. */
const KERNEL = ["/proc", "/dev", "/sys"];
/** How many hidden names are searched for a file's other name. */
const MAX_SEARCHED = 500_000;

/** To open another app's container, macOS asks the owner. */
const CONTAINER = /\/Library\/(Group )?Containers\//;

const folded = (path: string): string => path.normalize("NFD").toLowerCase();
/** The same for all names of one file. */
export const fileIdOf = ({ device, written }: Status): string => `${device} ${written.split(" ", 1)}`;

/** The files as a confined command would find them, for one call. No sandbox holds the app, so this does. */
export class View {
  readonly pace: Pace;
  limits: Limits;
  private caseless: Limits | undefined;
  private hiddenLinks: Promise<Set<string>> | undefined;

  constructor(
    readonly host: HostContext,
    readonly places: Places,
    readonly signal: AbortSignal,
  ) {
    this.pace = new Pace(signal);
    this.limits = places.limits(undefined);
  }

  /** Call after a wait, in which the owner may have changed the limits. */
  renew(readOnlyFolders?: readonly string[]): void {
    this.limits = this.places.limits(undefined, readOnlyFolders);
    this.caseless = undefined;
  }

  /** `path` is real, as far as it exists. */
  access(path: string): Access {
    if (KERNEL.some((folder) => isWithin(path, folder))) return "hidden";
    const access = accessTo(path, this.limits);
    if (process.platform !== "darwin" || access === "hidden") return access;
    // A name that is not on the disk yet has no spelling of its own, and a new .ZSHRC would be read as .zshrc.
    const { writable, readOnly, hidden, visible, network } = this.limits;
    this.caseless ??= {
      writable: writable.map(folded),
      readOnly: readOnly.map(folded),
      hidden: hidden.map(folded),
      visible: visible.map(folded),
      network,
    };
    const anyCase = accessTo(folded(path), this.caseless);
    return anyCase === "write" ? access : anyCase;
  }

  /** Whether a file is a hard link to a hidden one. */
  async hasHiddenName(status: Status): Promise<boolean> {
    if (status.kind !== "file" || status.links < 2) return false;
    this.hiddenLinks ??= this.findHiddenLinks();
    return (await this.hiddenLinks).has(fileIdOf(status));
  }

  /** The hidden files that have several names. */
  private async findHiddenLinks(): Promise<Set<string>> {
    const found = new Set<string>();
    let searched = 0;
    // It is vast, and holds nothing that is hidden elsewhere.
    const undoStore = toBytePath(new Survey().find(join(this.host.state.profile.hostDir, "undo")).real);
    const visit = async (parent: Directory, path: string): Promise<void> => {
      const name = nameOf(path);
      const status = ++searched <= MAX_SEARCHED && this.access(fromBytePath(path)) === "hidden" && parent.status(name);
      if (!status) return;
      if (status.kind === "file" && status.links > 1) found.add(fileIdOf(status));
      if (status.kind !== "folder" || path === undoStore) return;
      using directory = parent.enter(name);
      for (const inner of directory.names()) {
        if (searched > MAX_SEARCHED) return;
        await this.pace.step();
        await visit(directory, join(path, inner)).catch(passOver);
      }
    };
    // What is missing or closed to us holds no name that we could learn.
    const passOver = (): void => this.signal.throwIfAborted();
    for (const path of this.limits.hidden.filter((each) => !CONTAINER.test(each)).map(toBytePath)) {
      try {
        using parent = Directory.open(parentOf(path));
        await visit(parent, path);
      } catch {
        passOver();
      }
    }
    if (searched <= MAX_SEARCHED) return found;
    throw failed(
      "READ_ERROR",
      `a file has hard links, and over ${MAX_SEARCHED} hidden files are too many to compare it with`,
    );
  }
}
