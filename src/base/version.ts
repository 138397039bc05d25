export { version as VERSION } from "../../package.json";

/** The OpenClaw release whose protocols we speak. */
export const UPSTREAM_VERSION = "2026.9.6";
