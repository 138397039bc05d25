import type { ArgDef } from "citty";
import type { Environment, Profile } from "../../state/profile.ts";

export type Binary = "openclaw-mac" | "OpenClaw";

/** A citty definition, from which parsing and help both derive. A switch also has a `--no-` form. */
export type Flag = ArgDef & {
  repeatable?: true;
  /** What a shell offers for a positional argument. */
  choices?: readonly string[];
};
export type Flags = Record<string, Flag>;

type ValueOf<F extends Flag> = F extends { type: "boolean" }
  ? boolean | undefined
  : F extends { repeatable: true }
    ? string[]
    : F extends { type: "positional"; required: true }
      ? string
      : F extends { options: (infer Option)[] }
        ? Option | undefined
        : string | undefined;

export interface Context<F extends Flags = Flags> {
  readonly args: { [Name in keyof F]: ValueOf<F[Name]> };
  /** The words after `--`, for a command that takes them. */
  readonly rest: string[];
  readonly json: boolean;
  readonly profile: Profile;
  readonly env: Environment;
  readonly binary: Binary;
}

export interface Command<F extends Flags = Flags> {
  readonly description: string;
  readonly examples: readonly string[];
  readonly args?: F;
  /** What the words after `--` are, if the command takes any. */
  readonly rest?: string;
  /** As upstream's older commands: an unknown argument is only warned of, and the last of a repeated flag wins. */
  readonly lenient?: true;
  /** Refused to a process that descends from the app or a node host. The app guards its own operations itself. */
  readonly ownerOnly?: boolean;
  /** The exit status for a failure's code, where it is not the usual one. */
  exitCodeOf?(code: string): number;
  /** Resolves with the exit status, or with nothing for 0. */
  run(context: Context<F>): Promise<number> | Promise<void>;
}

export interface Group {
  readonly description: string;
  readonly commands: Readonly<Record<string, Command>>;
  /** The subcommand that runs when none is named. */
  readonly fallback?: string;
}

export function command<const F extends Flags>(definition: Command<F>): Command {
  return definition as Command;
}

/** A flag that takes a value. `valueHint` stands for the value in help. */
export function option(valueHint: string, description: string) {
  return { type: "string", valueHint, description } as const;
}

export function toggle(description: string) {
  return { type: "boolean", description } as const;
}

export const GLOBAL_FLAGS = {
  profile: option("name", "Use this profile instead of OPENCLAW_PROFILE or the default"),
  json: toggle("Print JSON"),
  help: { type: "boolean", alias: "h", description: "Show this help" },
} as const satisfies Flags;

export const LAUNCH_FLAG = {
  launch: {
    type: "boolean",
    default: true,
    description: "Start the app if it is stopped",
    negativeDescription: "Never start the app",
  },
} as const satisfies Flags;

/** For the commands that run a command line or judge one. */
export const RUN_FLAGS = {
  agent: { ...option("id", "Whose policy applies"), default: "main" },
  cwd: option("dir", "The working directory (the current one)"),
} as const satisfies Flags;
