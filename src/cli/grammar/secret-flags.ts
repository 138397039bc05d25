import { closeSync, openSync, readSync } from "node:fs";
import { messageOf } from "../../base/failure.ts";
import type { SharedSecret } from "../../state/config/gateway-secret.ts";
import { expandHome } from "../../state/profile.ts";
import { usageError } from "./arguments.ts";
import { type Context, type Flags, option, toggle } from "./command.ts";

const MAX_SECRET_BYTES = 65_536;
const STDIN = 0;

export const SECRET_FLAGS = {
  "token-file": option("path", "Read the Gateway's token from this file"),
  "token-stdin": toggle("Read the token from stdin"),
  "password-file": option("path", "Read the Gateway's password from this file"),
  "password-stdin": toggle("Read the password from stdin"),
} as const satisfies Flags;

type SecretArgs = Context<typeof SECRET_FLAGS>["args"];

export function hasSecretFlag(args: SecretArgs): boolean {
  return (Object.keys(SECRET_FLAGS) as (keyof SecretArgs)[]).some((name) => (args[name] ?? false) !== false);
}

export function readSecrets(args: SecretArgs, home: string): SharedSecret {
  if (args["token-stdin"] && args["password-stdin"]) throw usageError("Only one secret can come from stdin.");
  const read = (kind: keyof SharedSecret): string | undefined => {
    const [file, fromStdin] = [args[`${kind}-file`], args[`${kind}-stdin`]];
    if (file !== undefined && fromStdin) throw usageError(`--${kind}-file and --${kind}-stdin cannot go together.`);
    if (file === undefined && !fromStdin) return undefined;
    try {
      return secretOf(readBounded(file === undefined ? STDIN : expandHome(file, home)));
    } catch (error) {
      // The path is not quoted: it may be the secret itself, typed in the wrong place.
      const cause = messageOf(error).replace(/, (open|read)\b.*/s, "");
      throw usageError(`Cannot take the ${kind} from ${fromStdin ? "stdin" : "that file"}: ${cause}.`);
    }
  };
  return { token: read("token"), password: read("password") };
}

/** The source may be a pipe or an endless device, so its size cannot be asked first. */
function readBounded(source: string | typeof STDIN): Uint8Array {
  const fd = source === STDIN ? STDIN : openSync(source, "r");
  try {
    const bytes = Buffer.alloc(MAX_SECRET_BYTES + 1);
    for (let length = 0; length < bytes.length; ) {
      const count = readSync(fd, bytes, length, bytes.length - length, null);
      if (count === 0) return bytes.subarray(0, length);
      length += count;
    }
    throw new Error(`it is longer than ${MAX_SECRET_BYTES} bytes`);
  } finally {
    if (fd !== STDIN) closeSync(fd);
  }
}

/** Trimmed as the Gateway trims its own copy. */
function secretOf(bytes: Uint8Array): string {
  const secret = new TextDecoder().decode(bytes).trim();
  if (secret === "") throw new Error("it is empty");
  if (secret.includes("\ufffd")) throw new Error("it is not UTF-8 text");
  if (/\p{Cc}/u.test(secret)) throw new Error("it has more than one line, or a control character");
  return secret;
}
