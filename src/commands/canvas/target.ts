import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { CanvasView } from "../../desktop/desktop.ts";
import { realPath } from "../../ffi/real-path.ts";
import type { Profile } from "../../state/profile.ts";
import { invalid } from "../failure.ts";

const HOSTED = /^(\/__openclaw__\/canvas(?:\/[^?#]*)?)([?#].*)?$/;
const LOCAL = /^openclaw-canvas:\/\/([^/\\?#@:]+)(\/[^?#]*)?([?#].*)?$/i;

export interface CanvasTarget {
  /** Absent for a document that the Gateway hosts. */
  session?: string;
  path: string;
  /** The query and fragment. */
  suffix: string;
}

/** However many times a server decodes it, the segment must stay one name. */
function isPlainSegment(segment: string): boolean {
  const decoded = segment.replace(/%([0-7][0-9a-f])/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
  return decoded === segment ? !/^\.{0,2}$|[/\\\p{Cc}]/u.test(segment) : isPlainSegment(decoded);
}

export function parseTarget(text: string): CanvasTarget {
  const [hosted, local] = [HOSTED.exec(text), LOCAL.exec(text)];
  if (!hosted && !local) {
    throw invalid("a canvas target is a path under /__openclaw__/canvas/, or openclaw-canvas://SESSION/PATH.");
  }
  const path = hosted?.[1] ?? local?.[2] ?? "/";
  if (!path.replace(/\/$/, "").split("/").slice(1).every(isPlainSegment)) {
    throw invalid('a canvas path may hold no empty, "." or ".." segment, and no encoded slash or backslash.');
  }
  return { session: local?.[1], path, suffix: hosted?.[2] ?? local?.[3] ?? "" };
}

function localRoot(profile: Profile, session: string): string {
  const shared = process.platform === "darwin" && profile.name === "default";
  const parent = shared ? join(profile.home, "Library/Application Support/OpenClaw") : profile.hostDir;
  return join(parent, "canvas", session.replace(/[^\w-]/g, "_"));
}

export function localView(profile: Profile, session: string, { path, suffix }: CanvasTarget): CanvasView {
  const folder = localRoot(profile, session);
  let file: string;
  try {
    file = join(folder, decodeURIComponent(path));
  } catch {
    throw invalid('the canvas path has a broken escape. Write "%" as %25.');
  }
  if (existsSync(file) && statSync(file).isDirectory()) file = join(file, "index.html");
  if (!existsSync(file)) throw invalid(`there is no canvas page at ${file}.`);
  const [root, real] = [realPath(folder), realPath(file)];
  if (!real.startsWith(`${root}/`)) throw invalid(`${file} links to a place outside the session's canvas folder.`);
  return { url: pathToFileURL(real).href + suffix, root };
}
