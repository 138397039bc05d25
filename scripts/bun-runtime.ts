import { join } from "node:path";
import { installOnce, installPackage } from "./install-once.ts";

/** Bun itself for another system, from its makers' npm package, kept in .cache/. */
export async function bunRuntime(
  platform: "darwin-aarch64" | "darwin-x64" | "linux-aarch64" | "linux-x64",
): Promise<string> {
  const name = `@oven/bun-${platform}`;
  const dir = await installOnce(`bun-${platform}-${Bun.version}`, (into) =>
    installPackage(into, name, Bun.version, ["--os=*", "--cpu=*"]),
  );
  return join(dir, "node_modules", name, "bin/bun");
}
