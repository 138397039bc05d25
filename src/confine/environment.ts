import { isSecretName, maskSecrets } from "../base/secrets.ts";

/** A word anywhere in a name, as in GITHUB_TOKEN_2 or SECRET_KEY_BASE. */
const SECRET_WORD =
  /(^|_)(secrets?|token|passwords?|passwd|passphrase|credentials?|creds|(api|private|access)_?keys?|webhook)(_|$)|.(_(keys?|pat|dsn|salt|psk|connection_?string))(_?\d+)?$/i;
/** The name says something about a credential, and holds none. */
const ABOUT_SECRET =
  /_(file|path|dir|store|backend|helper|command|limit|ttl|timeout|length|enabled)$|^GIT_CONFIG_KEY_\d+$|(sort|cache|partition|primary|public)_key$/i;
/** These lead to a program that holds keys, or unlock one. */
const AGENT =
  /^(SSH_AUTH_SOCK|SSH_AGENT_PID|GPG_AGENT_INFO|GNOME_KEYRING_\w+|KRB5CCNAME|(OP|BW)_SESSION\w*|(SSH|GIT|SUDO)_ASKPASS|VSCODE_GIT_(IPC_HANDLE|ASKPASS_\w+)|AWS_CONTAINER_CREDENTIALS_\w+)$/;
/** Lists whose entries look like assignments, such as `*.pass=01`, paths, which may be named anything, and a terminal's own ids. */
const NEVER_SECRET = /^(LS_COLORS|PATH|HOME|PWD|OLDPWD|TMPDIR|(XDG|I?TERM|SHELL)_SESSION_ID|SECURITYSESSIONID)$/;

const MAX_REMEMBERED = 1024;
/** Nearly every command has the same variables as the last. */
const judged = new Map<string, { value: string; isCredential: boolean }>();

function looksLikeCredential(name: string, value: string): boolean {
  if (NEVER_SECRET.test(name)) return false;
  if (AGENT.test(name) || isSecretName(name) || (SECRET_WORD.test(name) && !ABOUT_SECRET.test(name))) return true;
  return maskSecrets(value) !== value;
}

function isCredential(name: string, value: string): boolean {
  let known = judged.get(name);
  if (known?.value !== value) {
    if (judged.size >= MAX_REMEMBERED) judged.clear();
    known = { value, isCredential: looksLikeCredential(name, value) };
    judged.set(name, known);
  }
  return known.isCredential;
}

/** Whether a value holds what may be a key: 16 or more letters and digits in a row with some of each, or a UUID. */
export function looksRandom(value: string): boolean {
  const runs = /^[/~]/.test(value) ? [] : (value.match(/[\dA-Fa-f-]{36}|[A-Za-z\d+]{16,}/g) ?? []);
  return runs.some((run) => /\d/.test(run) && /[A-Za-z]/.test(run));
}

/** The variables that a confined command gets: none that looks like a credential by its name or its value. */
export function withoutCredentials(
  env: Readonly<Record<string, string | undefined>>,
  keep: readonly string[],
): Record<string, string> {
  const kept: Record<string, string> = {};
  for (const [name, value] of Object.entries(env)) {
    if (value !== undefined && (keep.includes(name) || !isCredential(name, value))) kept[name] = value;
  }
  // Git refuses to start when one of the settings that this counts is missing.
  if (Object.keys(env).some((name) => /^GIT_CONFIG_(KEY|VALUE)_\d+$/.test(name) && !(name in kept))) {
    delete kept.GIT_CONFIG_COUNT;
  }
  return kept;
}
