export { version as VERSION } from "../../package.json";

/** The OpenClaw release whose protocols we speak. */
export const UPSTREAM_VERSION = "2026.9.6";

/** Set by build.ts. */
declare const GIT_COMMIT: string | undefined;

export const BUILD: string = typeof GIT_COMMIT === "string" ? GIT_COMMIT : "unknown";
