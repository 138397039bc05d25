import type { ControlRequest } from "../../api/control-wire.ts";
import { codeOf, Failure } from "../../base/failure.ts";
import { levelInForce } from "../../diagnose/policy-level.ts";
import { serviceStatus } from "../../setup/app.ts";
import { knownGateways, withPlainCode } from "../../setup/gateway.ts";
import { type Choices, setUp } from "../../setup/setup.ts";
import type { Run, Step } from "../../setup/step.ts";
import { allowableFolder } from "../../setup/typed-folder.ts";
import { State } from "../../state/state.ts";
import { integerFlag, usageError } from "../grammar/arguments.ts";
import { isTerminal, jsonLine, printTable, warn } from "../output.ts";
import { stopSignal } from "../signals.ts";
import { gatewayOfFlags, type SetupContext } from "./flags.ts";
import type { Questions } from "./questions.ts";
import { stepRows, summary } from "./report.ts";

const DEFAULT_TIMEOUT_MS = 600_000;
const MAX_TIMEOUT_MS = 3_600_000;
const GATEWAY_FLAGS = "--local, --ssh-target or --direct-url with --token-file, or --pair-file";

async function findGateway(state: State, questions: Questions | undefined): Promise<ControlRequest | undefined> {
  const known = await knownGateways(state);
  if (questions) return questions.gateway(known);
  if (known.configured) return undefined;
  if (known.local) return { mode: "local" };
  throw usageError(`No Gateway is set, and OpenClaw is not installed on this computer. Give ${GATEWAY_FLAGS}.`);
}

async function wantsService(state: State, questions: Questions): Promise<boolean> {
  const status = await serviceStatus(state);
  if (typeof status === "string" || status.state !== "not-installed") return true;
  return questions.confirm("Start the app at every login?");
}

/** The flags, then the answers. Nothing is changed meanwhile. */
async function choose(
  { args }: SetupContext,
  flagged: ControlRequest | undefined,
  state: State,
  questions: Questions | undefined,
  signal: AbortSignal,
): Promise<Choices> {
  const named = args.folder.map((folder) => allowableFolder(state, folder));
  const gateway = await (flagged ? withPlainCode(state, flagged, signal) : findGateway(state, questions));
  if (!questions) return { gateway, policy: args.policy, folders: named, service: args.service ?? true };
  const policy = args.policy ?? (await questions.policy());
  const folders = named.length > 0 || policy === "deny" ? named : await questions.folders();
  return { gateway, policy, folders, service: args.service ?? (await wantsService(state, questions)) };
}

export async function runSetup(context: SetupContext): Promise<void> {
  const { args, profile, env, json } = context;
  const timeoutMs = integerFlag("timeout", args.timeout, 1, MAX_TIMEOUT_MS) ?? DEFAULT_TIMEOUT_MS;
  const readsStdin = args["token-stdin"] || args["password-stdin"] || args["pair-stdin"];
  if (!args.yes && (json || readsStdin || !isTerminal(0) || !isTerminal(1))) {
    throw usageError(
      `Setup cannot ask its questions without a terminal, with --json, or with a secret on stdin. Pass --yes, and as needed ${GATEWAY_FLAGS}; --policy, --folder, --no-service and --no-gateway-config.`,
    );
  }
  using state = new State(profile, env);
  // First, since Ctrl-C could not end a read of stdin once we handle it ourselves.
  const flagged = gatewayOfFlags(context);
  const signal = stopSignal();
  const questions = args.yes ? undefined : new (await import("./questions.ts")).Questions(state, signal);
  const choices = await choose(context, flagged, state, questions, signal);
  const run: Run = {
    state,
    signal,
    timeoutMs,
    tell: warn,
    consents: async (commands) => args["gateway-config"] ?? questions?.consent(commands) ?? true,
  };

  const steps: Step[] = [];
  try {
    for await (const step of setUp(run, choices)) {
      steps.push(step);
      if (!json) printTable(stepRows(step), env);
    }
  } catch (error) {
    if (!signal.aborted && codeOf(error) !== "cancelled") throw error;
    throw new Failure("cancelled", "Stopped. What is done stays done: run setup again to go on.");
  }
  const [policy, folders] = [await levelInForce(state, "main"), state.folders.allowed()];
  const cli = profile.name === "default" ? "openclaw-mac" : `openclaw-mac --profile ${profile.name}`;
  const ready = steps.every(({ status }) => status !== "todo");
  if (json) console.log(jsonLine({ ready, policy, folders, steps }));
  else printTable(summary(steps, policy, folders, cli).map((line) => [line]));
}
