import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { Failure } from "../../../base/failure.ts";
import { expandHome } from "../../../state/profile.ts";
import type { Camera, DesktopContext } from "../../desktop.ts";

const DEVICES = "/sys/class/video4linux";
/** The host follows the last "@", since people paste passwords without escaping them. */
const URL_HOST = /^[a-z][a-z0-9+.-]*:\/\/(?:.*@)?([^/?#]*)/is;

/** A camera, and how ffmpeg opens it. */
export interface Source {
  camera: Camera;
  kind: "v4l2" | "url" | "file" | "other";
  input: string;
  format?: string;
}

function source(id: string, name: string, kind: Source["kind"], input: string, format?: string): Source {
  const deviceType = kind === "v4l2" ? "v4l2" : "ffmpeg";
  return { camera: { id, name, position: "unspecified", deviceType }, kind, input, format };
}

function kindOf(input: string, format: string | undefined): Source["kind"] {
  if (URL_HOST.test(input)) return "url";
  if (format ? /^(v4l2|video4linux2)$/.test(format) : input.startsWith("/dev/")) return "v4l2";
  return existsSync(input) && statSync(input).isFile() ? "file" : "other";
}

function configured({ settings, profile }: DesktopContext): Source[] {
  const ids = new Set<string>();
  return settings()["camera.inputs"].map((entry) => {
    const { input: typed, name: given, format } = typeof entry === "string" ? { input: entry } : entry;
    const name = given ?? URL_HOST.exec(typed)?.[1] ?? typed;
    let id = name;
    for (let copy = 2; ids.has(id); copy++) id = `${name} ${copy}`;
    ids.add(id);
    const input = expandHome(typed, profile.home);
    return source(id, name, kindOf(input, format), input, format);
  });
}

function attached(): Source[] {
  const attribute = (node: string, name: string): string => readFileSync(`${DEVICES}/${node}/${name}`, "utf8").trim();
  // A camera's further nodes carry metadata, not pictures.
  return (existsSync(DEVICES) ? readdirSync(DEVICES) : [])
    .filter((node) => node.startsWith("video") && attribute(node, "index") === "0")
    .sort((a, b) => a.length - b.length || (a < b ? -1 : 1))
    .map((node) => source(`/dev/${node}`, attribute(node, "name"), "v4l2", `/dev/${node}`));
}

/** Those in the settings come first, so that the owner can choose the default. */
export function cameraSources(context: DesktopContext): Source[] {
  const named = configured(context);
  return [...named, ...attached().filter(({ input }) => !named.some((other) => other.input === input))];
}

export function sourceOf(context: DesktopContext, { id, name }: Camera): Source {
  const found = cameraSources(context).find(({ camera }) => camera.id === id);
  if (!found) throw new Failure("camera_gone", `${name} is no longer there.`);
  return found;
}
