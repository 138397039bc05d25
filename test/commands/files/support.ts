import { lstatSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { StandInGateway } from "../../support/stand-in-gateway.ts";

export const base64 = (content: string | Uint8Array): string => Buffer.from(content).toBase64();
export const sha256 = (content: string | Uint8Array): string => Bun.CryptoHasher.hash("sha256", content, "hex");

/** A name that ends in a slash is an empty folder. */
export function plant(root: string, files: Record<string, string | Uint8Array>): void {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(name.endsWith("/") ? join(root, name) : dirname(join(root, name)), { recursive: true });
    if (!name.endsWith("/")) writeFileSync(join(root, name), content);
  }
}

/** The node's result, or the call's failure as `{ error }`. */
export async function call(gateway: StandInGateway, command: string, params: object) {
  const { ok, payload, error } = await gateway.invoke(command, params);
  return ok ? payload : { error };
}

/** The params of the call that a Gateway makes after a preflight. */
export async function afterPreflight(gateway: StandInGateway, command: string, params: object): Promise<object> {
  const { path, binding } = await call(gateway, command, { ...params, preflightOnly: true });
  return { ...params, expectedCanonicalPath: path, expectedBinding: binding };
}

/** What the system's tar finds in an archive: each file's mode and content. */
export async function unpacked(tarBase64: string, into: string): Promise<Record<string, string>> {
  await Bun.$`tar -xzpf - -C ${into} < ${Buffer.from(tarBase64, "base64")}`;
  const listing = await Promise.all(
    readdirSync(into, { recursive: true }).map(async (name) => {
      const stat = lstatSync(join(into, name));
      return [
        name,
        `${(stat.mode & 0o777).toString(8)} ${stat.isFile() ? await Bun.file(join(into, name)).text() : "/"}`,
      ];
    }),
  );
  return Object.fromEntries(listing);
}
