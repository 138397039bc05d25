import { posix } from "node:path";

type Environment = Readonly<Record<string, string | undefined>>;

const MAC = process.platform === "darwin";

/** Where package managers put programs for everyone. */
export const SHARED_PROGRAM_DIRECTORIES: readonly string[] = [
  ...(MAC ? [] : ["/home/linuxbrew/.linuxbrew/bin", "/home/linuxbrew/.linuxbrew/sbin"]),
  ...["/opt/homebrew/bin", "/usr/local/bin"],
];

/** Where they put programs for one user. A service's PATH lacks these, so upstream's node host adds them too. */
export function userProgramDirectories(home: string, env: Environment): string[] {
  const under = (folder: string | undefined, ...names: string[]): string[] =>
    folder?.trim().startsWith("/") ? names.map((name) => posix.resolve(folder.trim(), name)) : [];
  return [
    ...(MAC ? [] : under(home, ".linuxbrew/bin", ".linuxbrew/sbin")),
    ...under(env.PNPM_HOME, ".", "bin"),
    ...under(env.NPM_CONFIG_PREFIX, "bin"),
    ...under(env.MISE_DATA_DIR ?? `${env.XDG_DATA_HOME ?? `${home}/.local/share`}/mise`, "shims"),
    ...(MAC ? under(home, "Library/pnpm/bin", "Library/pnpm") : []),
    ...under(env.XDG_BIN_HOME, "."),
    ...under(home, ".local/bin", ".npm-global/bin", ".local/share/pnpm/bin", ".local/share/pnpm"),
    ...under(home, ".bun/bin", ".yarn/bin"),
  ];
}
