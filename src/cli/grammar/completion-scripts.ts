import { shellQuote } from "../../shell/word.ts";
import { type Command, type Flag, GLOBAL_FLAGS, type Group } from "./command.ts";

const PROGRAM = "openclaw-mac";

interface Offer {
  word: string;
  description: string;
}

/** What may follow one command path, such as "/primary/set". The program itself is "". */
interface Place {
  path: string;
  words: Offer[];
  /** `values` is absent for a switch, and empty when any text will do. */
  flags: (Offer & { values?: readonly string[] })[];
}

function flagOffers([name, flag]: [string, Flag]): Place["flags"] {
  const { description = "" } = flag;
  if (flag.type === "positional") return [];
  if (flag.type !== "boolean") return [{ word: name, description, values: flag.type === "enum" ? flag.options : [] }];
  const negated = flag.negativeDescription;
  return [{ word: name, description }, ...(negated ? [{ word: `no-${name}`, description: negated }] : [])];
}

function placesOf(path: string, target: Command | { commands: Record<string, Command | Group> }): Place[] {
  const args = Object.entries<Flag>({ ...("run" in target ? target.args : {}), ...GLOBAL_FLAGS });
  const below: [string, Command | Group][] = "commands" in target ? Object.entries(target.commands) : [];
  const words = [
    ...below.map(([word, { description }]) => ({ word, description })),
    ...args.flatMap(([, { choices = [], description = "" }]) => choices.map((word) => ({ word, description }))),
  ];
  const here = { path, words, flags: args.flatMap(flagOffers) };
  return [here, ...below.flatMap(([name, inner]) => placesOf(`${path}/${name}`, inner))];
}

const commandPaths = (places: Place[]): string[] => places.slice(1).map(({ path }) => path);

/** The part that bash and zsh share: it finds the place among the `typed` words, and sets `offers` or leaves for files. */
function chooseOffers(places: Place[], typed: string, files: string, show: (offer: Offer) => string): string {
  const set = (offers: Offer[]): string => `offers=(${offers.map((offer) => shellQuote(show(offer))).join(" ")})`;
  const cases = places.flatMap(({ path, words, flags }) => [
    ...flags.flatMap(({ word, values }) => {
      const action = values?.length ? set(values.map((word) => ({ word, description: "" }))) : files;
      return values ? [`'${path} --${word} '*) ${action} ;;`] : [];
    }),
    `'${path} '*' -') ${set(flags.map((flag) => ({ ...flag, word: `--${flag.word}` })))} ;;`,
    `'${path} '*) ${words.length > 0 ? set(words) : files} ;;`,
  ]);
  return `for word in ${typed}; do
    case $place/$word in
      */--) ${files} ;;
      ${commandPaths(places).join(" | ")}) place=$place/$word ;;
    esac
  done
  case "$place $previous \${current:0:1}" in
    ${cases.join("\n    ")}
  esac`;
}

function bash(places: Place[]): string {
  return `_openclaw_mac() {
  local current=\${COMP_WORDS[COMP_CWORD]} previous=\${COMP_WORDS[COMP_CWORD-1]} place='' word offers
  COMPREPLY=()
  ${chooseOffers(places, `"\${COMP_WORDS[@]:1:COMP_CWORD-1}"`, "return", ({ word }) => word)}
  for word in "\${offers[@]}"; do
    if [[ $word == "$current"* ]]; then COMPREPLY+=("$word"); fi
  done
}
complete -o default -F _openclaw_mac ${PROGRAM}`;
}

function zsh(places: Place[]): string {
  const show = ({ word, description }: Offer): string => (description ? `${word}:${description}` : word);
  return `#compdef ${PROGRAM}
_openclaw_mac() {
  local current=\${words[CURRENT]} previous=\${words[CURRENT-1]} place='' word
  local -a offers
  ${chooseOffers(places, `"\${(@)words[2,CURRENT-1]}"`, "_files; return", show)}
  _describe ${PROGRAM} offers
}
# The first when this file is loaded from fpath, the second when it is sourced.
if [[ $funcstack[1] == _${PROGRAM} ]]; then _openclaw_mac; else compdef _openclaw_mac ${PROGRAM}; fi`;
}

function fish(places: Place[]): string {
  const quote = (text: string): string => `'${text.replace(/['\\]/g, "\\$&")}'`;
  const lines = places.flatMap(({ path, words, flags }) => {
    const line = (offer: string, description: string): string =>
      `complete -c ${PROGRAM} -n '__openclaw_mac_at .${path}' ${offer} -d ${quote(description)}`;
    const takes = (values?: readonly string[]): string =>
      values?.length ? ` -x -a '${values.join(" ")}'` : values ? " -r -F" : "";
    return [
      ...words.map(({ word, description }) => line(`-f -a ${word}`, description)),
      ...flags.map(({ word, description, values }) => line(`-l ${word}${takes(values)}`, description)),
    ];
  });
  return `function __openclaw_mac_at
  set -l place .
  for word in (commandline -opc)[2..]
    test "$word" = --; and return 1
    contains -- $place/$word .${commandPaths(places).join(" .")}; and set place $place/$word
  end
  test $place = $argv[1]
end
${lines.join("\n")}`;
}

export const SHELLS = { bash, zsh, fish };

export function completionScript(shell: keyof typeof SHELLS, commands: Record<string, Command | Group>): string {
  return SHELLS[shell](placesOf("", { commands }));
}
