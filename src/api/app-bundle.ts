// Finds our app on a Mac. OpenClaw's own has the same name, bundle id and programs.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../base/failure.ts";

/** An entry of Info.plist that only our bundle has. */
export const BUNDLE_MARK = { OpenClawImplementation: "openclaw-mac" } as const;

export function bundleHolding(program: string): string | undefined {
  return /^(.*\.app)\/Contents\/MacOS\/[^/]+$/s.exec(program)?.[1];
}

/** Ours is always XML, so a file of another form has no entries. */
export function bundleInfo(bundle: string, key: string): string | undefined {
  const path = join(bundle, "Contents/Info.plist");
  if (!existsSync(path)) return undefined;
  return new RegExp(`<key>${key}</key>\\s*<string>([^<]*)</string>`).exec(readFileSync(path, "utf8"))?.[1];
}

/** The bundle that `program` is in, or else the installed one. */
export function ourBundle(program: string, installed = "/Applications/OpenClaw.app"): string {
  const own = bundleHolding(program);
  if (own) return own;
  if (!existsSync(installed)) throw new Failure("no_app", `There is no ${installed}. Install the app there.`);
  if (bundleInfo(installed, "OpenClawImplementation") === BUNDLE_MARK.OpenClawImplementation) return installed;
  throw new Failure(
    "no_app",
    `${installed} is OpenClaw's own app, or an older release of ours. Install this release's app there, or use the openclaw-mac that is inside it.`,
  );
}
