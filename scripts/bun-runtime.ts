import { join } from "node:path";
import { installOnce, run } from "../test/support/harness/setup-upstream.ts";

/** Bun itself for another system, from its makers' npm package, kept in .cache/. */
export async function bunRuntime(
  platform: "darwin-aarch64" | "darwin-x64" | "linux-aarch64" | "linux-x64",
): Promise<string> {
  const name = `@oven/bun-${platform}`;
  const dir = await installOnce(`bun-${platform}-${Bun.version}`, async (into) => {
    await Bun.write(
      join(into, "package.json"),
      JSON.stringify({ private: true, dependencies: { [name]: Bun.version } }),
    );
    await run([process.execPath, "install", "--ignore-scripts", "--os=*", "--cpu=*"], into);
  });
  return join(dir, "node_modules", name, "bin/bun");
}
