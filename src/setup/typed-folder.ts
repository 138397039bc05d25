// A folder as the owner types it, for `setup` and `folders`.
import { resolve } from "node:path";
import { Failure } from "../base/failure.ts";
import { Places } from "../confine/places.ts";
import { realFolder } from "../state/folders.ts";
import { expandHome, type Profile } from "../state/profile.ts";
import type { State } from "../state/state.ts";

const refuse = (problem: string): Failure => new Failure("invalid_folder", problem);

export function typedFolder(text: string, { home }: Profile): string {
  // An unset variable in a script must not name the current directory.
  if (text.trim() === "") throw refuse('Name a folder. The current one is ".".');
  return resolve(expandHome(text, home));
}

/** The real path of a folder that can be allowed. */
export function allowableFolder(state: State, typed: string): string {
  const path = typedFolder(typed, state.profile);
  const real = realFolder(path);
  if (!real) throw refuse(`${path} is not a folder that exists. Create it first.`);
  if (real === "/") throw refuse("The whole disk cannot be allowed. Name a folder in it.");
  const places = new Places(state);
  if (!places.isHidden(real) || places.canBeAllowed(real)) return real;
  throw refuse(
    `${real} is hidden from an agent's commands, as keys and OpenClaw's own state are, and cannot be allowed. See the settings sandbox.hidden and sandbox.visible.`,
  );
}
