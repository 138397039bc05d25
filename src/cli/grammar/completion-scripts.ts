import { shellQuote } from "../../shell/word.ts";
import type { IdKind } from "../children/completion-ids.ts";
import { type Command, type Flag, GLOBAL_FLAGS, type Group } from "./command.ts";

const PROGRAM = "openclaw-mac";

interface Offer {
  word: string;
  description: string;
}

/** What a word may be: one of these, a file's name, or an id that the program is asked for. */
type Choices = readonly Offer[] | "files" | { ids: IdKind };

/** What may follow one command path, such as "/primary/set". The program itself is "". */
interface Place {
  path: string;
  words: Choices;
  /** `values` is absent for a switch. */
  flags: (Offer & { values?: Choices })[];
}

const IDS_AT: Readonly<Record<string, IdKind>> = {
  "/approvals/allow": "approvals",
  "/approvals/deny": "approvals",
  "/jobs/follow": "jobs",
  "/jobs/cancel": "jobs",
  "/grants/revoke": "grants",
  "/rules/remove": "rules",
  "/changes/show": "changes",
  "/undo": "changes",
  "/folders/revoke": "folders",
  "/gateway/remove": "gateways",
  "/gateway/reconnect": "gateways",
};
/** The name of a positional argument, or the hint for a flag's value. */
const NAMES_A_FILE = /^(path|file|dir)$/;

const plain = (word: string): Offer => ({ word, description: "" });
const isList = (choices: Choices): choices is readonly Offer[] => Array.isArray(choices);

function flagOffers([name, flag]: [string, Flag]): Place["flags"] {
  const { description = "", valueHint = "" } = flag;
  if (flag.type === "positional") return [];
  if (flag.type === "enum") return [{ word: name, description, values: flag.options?.map(plain) ?? [] }];
  if (flag.type !== "boolean")
    return [{ word: name, description, values: NAMES_A_FILE.test(valueHint) ? "files" : [] }];
  const negated = flag.negativeDescription;
  return [{ word: name, description }, ...(negated ? [{ word: `no-${name}`, description: negated }] : [])];
}

function placesOf(path: string, target: Command | { commands: Record<string, Command | Group> }): Place[] {
  const args = Object.entries<Flag>({ ...("run" in target ? target.args : {}), ...GLOBAL_FLAGS });
  const below: [string, Command | Group][] = "commands" in target ? Object.entries(target.commands) : [];
  const listed = [
    ...below.map(([word, { description }]) => ({ word, description })),
    ...args.flatMap(([, { choices = [], description = "" }]) => choices.map((word) => ({ word, description }))),
  ];
  const ids = IDS_AT[path];
  const takesFile = args.some(([name, { type }]) => type === "positional" && NAMES_A_FILE.test(name));
  const here: Place = { path, words: ids ? { ids } : takesFile ? "files" : listed, flags: args.flatMap(flagOffers) };
  return [here, ...below.flatMap(([name, inner]) => placesOf(`${path}/${name}`, inner))];
}

const commandPaths = (places: Place[]): string[] => places.slice(1).map(({ path }) => path);

/** Prints a line for each id: the id, a tab and what it stands for. */
const LIST_IDS = `command ${PROGRAM} completion-ids`;

/** The part that bash and zsh share: it finds the place among the `typed` words, and sets `offers` or leaves for files. */
function chooseOffers(
  places: Place[],
  typed: string,
  files: string,
  addId: string,
  show: (offer: Offer) => string,
): string {
  const action = (choices: Choices): string => {
    if (choices === "files") return files;
    return isList(choices)
      ? `offers=(${choices.map((offer) => shellQuote(show(offer))).join(" ")})`
      : `ids=${choices.ids}`;
  };
  const cases = places.flatMap(({ path, words, flags }) => [
    ...flags.flatMap(({ word, values }) => (values ? `'${path} --${word} '*) ${action(values)} ;;` : [])),
    `'${path} '*' -') ${action(flags.map((flag) => ({ ...flag, word: `--${flag.word}` })))} ;;`,
    `'${path} '*) ${action(words)} ;;`,
  ]);
  return `local place='' ids='' profile='' last='' word about
  local -a offers
  for word in ${typed}; do
    case $place/$word in
      */--) ${files} ;;
      */=) continue ;;
      */--profile=*) profile=$word ;;
      ${commandPaths(places).join(" | ")}) place=$place/$word ;;
    esac
    if [[ $last == --profile ]]; then profile=--profile=$word; fi
    last=$word
  done
  case "$place $last \${current:0:1}" in
    ${cases.join("\n    ")}
  esac
  if [[ $ids ]]; then
    while IFS=$'\\t' read -r word about; do ${addId}; done < <(${LIST_IDS} "$ids" \${profile:+"$profile"} 2>/dev/null)
  fi`;
}

function bash(places: Place[]): string {
  // The bash of macOS has no compopt.
  return `_openclaw_mac_files() {
  local name
  compopt -o default 2>/dev/null && return
  while IFS= read -r name; do COMPREPLY+=("$(printf %q "$name")"); done < <(compgen -f -- "$1")
}
_openclaw_mac() {
  local current=\${COMP_WORDS[COMP_CWORD]}
  if [[ $current == = ]]; then current=''; fi
  COMPREPLY=()
  ${chooseOffers(places, `"\${COMP_WORDS[@]:1:COMP_CWORD-1}"`, '_openclaw_mac_files "$current"; return', 'printf -v word %q "$word"; offers+=("$word")', ({ word }) => word)}
  for word in "\${offers[@]}"; do
    if [[ $word == "$current"* ]]; then COMPREPLY+=("$word"); fi
  done
}
complete -F _openclaw_mac ${PROGRAM}`;
}

function zsh(places: Place[]): string {
  const show = ({ word, description }: Offer): string => (description ? `${word}:${description}` : word);
  const addId = `offers+=("\${\${word//\\\\/\\\\\\\\}//:/\\\\:}:$about")`;
  return `#compdef ${PROGRAM}
_openclaw_mac() {
  local current=\${words[CURRENT]}
  ${chooseOffers(places, `"\${(@)words[2,CURRENT-1]}"`, "_files; return", addId, show)}
  _describe ${PROGRAM} offers
}
# The first when this file is loaded from fpath, the second when it is sourced.
if [[ $funcstack[1] == _${PROGRAM} ]]; then _openclaw_mac; else compdef _openclaw_mac ${PROGRAM}; fi`;
}

function fish(places: Place[]): string {
  const quote = (text: string): string => `'${text.replace(/['\\]/g, "\\$&")}'`;
  const lines = places.flatMap(({ path, words, flags }) => {
    const line = (offer: string, description?: string): string =>
      `complete -c ${PROGRAM} -n '__openclaw_mac_at .${path}' ${offer}${description ? ` -d ${quote(description)}` : ""}`;
    const takes = (values?: Choices): string => {
      if (!values) return "";
      return isList(values) ? ` -x -a '${values.map(({ word }) => word).join(" ")}'` : " -r -F";
    };
    const flagLines = flags.map(({ word, description, values }) => line(`-l ${word}${takes(values)}`, description));
    if (words === "files") return flagLines;
    if (!isList(words)) return [line(`-f -a '(__openclaw_mac_ids ${words.ids})'`), ...flagLines];
    return [line("-f"), ...words.map(({ word, description }) => line(`-a ${word}`, description)), ...flagLines];
  });
  return `function __openclaw_mac_at
  set -l place .
  for word in (commandline -opc)[2..]
    test "$word" = --; and return 1
    contains -- $place/$word .${commandPaths(places).join(" .")}; and set place $place/$word
  end
  test $place = $argv[1]
end
function __openclaw_mac_ids
  set -l profile (string join ' ' -- (commandline -opc) | string match -r -- '--profile[ =](\\S+)')[2]
  command -q ${PROGRAM}; and ${LIST_IDS} $argv --profile=$profile 2>/dev/null
end
${lines.join("\n")}`;
}

export const SHELLS = { bash, zsh, fish };

export function completionScript(shell: keyof typeof SHELLS, commands: Record<string, Command | Group>): string {
  return SHELLS[shell](placesOf("", { commands }));
}
