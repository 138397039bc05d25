import { usageError } from "./grammar/arguments.ts";
import { type Command, command, type Group } from "./grammar/command.ts";
import { completionScript, SHELLS } from "./grammar/completion-scripts.ts";

const NAMES = Object.keys(SHELLS) as (keyof typeof SHELLS)[];

export const completionCommand = (loadAllCommands: () => Promise<[string, Command | Group][]>): Command =>
  command({
    description: "Print the completion script for a shell",
    examples: [
      "completion bash > ~/.local/share/bash-completion/completions/openclaw-mac",
      'completion zsh > "$fpath[1]/_openclaw-mac"',
      "completion fish > ~/.config/fish/completions/openclaw-mac.fish",
    ],
    args: { shell: { type: "positional", required: true, choices: NAMES, description: "bash, zsh or fish" } },
    async run({ args }) {
      const shell = NAMES.find((name) => name === args.shell.toLowerCase());
      if (!shell) throw usageError(`completion takes ${NAMES.join(", ")}.`);
      console.log(completionScript(shell, Object.fromEntries(await loadAllCommands())));
    },
  });
