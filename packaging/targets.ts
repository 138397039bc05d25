import { Failure } from "../src/base/failure.ts";

/** The systems that we build for, each with Bun's name for its runtime. */
export const TARGETS = {
  "darwin-arm64": "darwin-aarch64",
  "darwin-x64": "darwin-x64",
  "linux-arm64": "linux-aarch64",
  "linux-x64": "linux-x64",
} as const;

export type Target = keyof typeof TARGETS;

export function parseTarget(name: string): Target {
  if (Object.hasOwn(TARGETS, name)) return name as Target;
  throw new Failure("usage", `There is no target "${name}". Choose from ${Object.keys(TARGETS).join(", ")}.`);
}

export function isMac(target: Target): boolean {
  return target.startsWith("darwin-");
}
