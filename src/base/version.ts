export { version as VERSION } from "../../package.json";

/** The OpenClaw release whose protocols we speak. */
export const UPSTREAM_VERSION = "2026.9.6";

/** Set by build.ts. */
declare const GIT_COMMIT: string | undefined;

export const BUILD: string = typeof GIT_COMMIT === "string" ? GIT_COMMIT : "unknown";

/** Compares two releases of OpenClaw, whatever follows a dash. A version that is not understood is not older. */
export function isOlderRelease(version: string, than: string): boolean {
  return Bun.semver.satisfies(version.replace(/-.*/, ""), `<${than}`);
}
