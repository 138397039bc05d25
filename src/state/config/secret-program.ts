// The secret source "exec": a program of the owner's that prints the secret.
import { lstatSync } from "node:fs";
import { dirname, resolve } from "node:path";
import * as z from "zod/mini";
import { codeOf, type Failure } from "../../base/failure.ts";
import { check, checkJson, isRecord } from "../../base/schema.ts";
import { spawnSupervised } from "../../process/supervisor.ts";
import { settlesWithin } from "../../process/timer.ts";
import { type Environment, expandHome, type Profile } from "../profile.ts";
import type { SecretProviders } from "./gateway.ts";

const positive = z.int().check(z.positive());
const texts = z._default(z.array(z.string()), []);

const programSchema = z.object({
  command: z.string(),
  args: texts,
  env: z.optional(z.record(z.string(), z.string())),
  passEnv: texts,
  trustedDirs: texts,
  jsonOnly: z._default(z.boolean(), true),
  timeoutMs: z._default(positive, 5000),
  maxOutputBytes: z._default(positive, 1024 * 1024),
});
type Program = z.infer<typeof programSchema>;

const byId = z.record(z.string(), z.unknown());
const replySchema = z.object({ protocolVersion: z.literal(1), values: byId, errors: z.optional(byId) });

interface Reference {
  id: string;
  providerName: string;
  provider: SecretProviders[string] | undefined;
}

type Refuse = (problem: string) => Failure;

/** Nothing that the program prints is quoted in an error: it may be the secret. */
export async function secretFromProgram(
  { id, providerName, provider }: Reference,
  profile: Profile,
  variable: (name: string) => string | undefined,
  refuseReference: Refuse,
): Promise<string> {
  const refuse: Refuse = (problem) => refuseReference(`needs secrets.providers.${providerName}, ${problem}`);
  if (!provider) throw refuse("which is missing");
  if (provider.pluginIntegration)
    throw refuse('which is a plugin\'s and runs only inside OpenClaw. Use a provider with a "command"');
  const checked = check(programSchema, provider);
  if (!checked.ok) throw refuse(`which is not valid (${checked.problem})`);
  const program = checked.value;
  const path = trustedPath(program, profile.openclawHome, refuse);
  const variables = {
    ...Object.fromEntries(program.passEnv.map((name) => [name, variable(name)])),
    ...program.env,
  };
  const request = JSON.stringify({ protocolVersion: 1, provider: providerName, ids: [id] });
  const printed = await run({ ...program, command: path }, variables, request, refuse);

  const reply = checkJson(replySchema, printed);
  if (!reply.ok) {
    if (program.jsonOnly || printed.trimStart().startsWith("{"))
      throw refuse(`whose answer is not understood (${reply.problem}). For a bare secret, set its jsonOnly to false`);
    const quoted = checkJson(z.string(), printed);
    return quoted.ok ? quoted.value : printed;
  }
  const { [id]: value } = reply.value.values;
  const { [id]: error } = reply.value.errors ?? {};
  if (error === undefined && typeof value === "string") return value;
  const code = isRecord(error) && error.code === "AMBIGUOUS_DUPLICATE_KEY" ? "more than one" : "no";
  throw refuse(`which gives ${code} secret for ${id}`);
}

/** Upstream's conditions, so that nobody else can have put the program there. */
function trustedPath({ command, trustedDirs }: Program, home: string, refuse: Refuse): string {
  const absolute = (path: string): string => resolve(home, expandHome(path.trim(), home));
  const path = absolute(command);
  const stat = lstatSync(path, { throwIfNoEntry: false });
  const unfit = (problem: string): Failure => refuse(`whose command ${path} ${problem}`);
  if (!stat) throw unfit("does not exist");
  if (!stat.isFile()) throw unfit("is a link or a folder. Name the program itself");
  if (stat.mode & 0o022 || ![0, process.getuid?.()].includes(stat.uid)) throw unfit("can be changed by other users");
  if (trustedDirs.length > 0 && !trustedDirs.some((dir) => path.startsWith(`${absolute(dir)}/`.replace("//", "/"))))
    throw unfit("is outside its trustedDirs");
  return path;
}

async function run(
  { command, args, timeoutMs, maxOutputBytes }: Program,
  env: Environment,
  input: string,
  refuse: Refuse,
): Promise<string> {
  const start = () => {
    try {
      const streams = { stdin: new Blob([input]), stdout: "pipe" } as const;
      return spawnSupervised([command, ...args], { env, cwd: dirname(command), ...streams });
    } catch (error) {
      throw refuse(`whose command cannot be started (${codeOf(error)})`);
    }
  };
  const child = start();
  const collect = async (): Promise<string> => {
    const chunks: Uint8Array[] = [];
    let length = 0;
    for await (const chunk of child.stdout) {
      length += chunk.length;
      if (length > maxOutputBytes) throw refuse(`whose command printed more than ${maxOutputBytes} bytes`);
      chunks.push(chunk);
    }
    const { exitCode, signal } = await child.exited;
    if (exitCode !== 0)
      throw refuse(`whose command ended with ${signal ?? `status ${exitCode}`}. It gets only its env and passEnv`);
    return new TextDecoder().decode(Buffer.concat(chunks));
  };
  const printed = collect();
  const inTime = await settlesWithin(printed, timeoutMs);
  await child.stop();
  if (!inTime) throw refuse(`whose command did not finish within its timeoutMs of ${timeoutMs}`);
  return printed;
}
