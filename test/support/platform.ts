import { describe, test } from "bun:test";

export const LINUX = process.platform === "linux";

/** Takes whatever `test` or `describe` takes, and registers nothing. */
const unregistered = new Proxy(() => {}, { get: () => unregistered, apply: () => unregistered });

/** For what only Linux has or does. Elsewhere these register nothing, since a skip means that a program is missing. */
export const linuxTest: typeof test = LINUX ? test : unregistered;
export const linuxDescribe: typeof describe = LINUX ? describe : unregistered;
