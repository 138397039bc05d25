// Finds the arguments that are credentials because of the word before them.
import { isSecretName, MASK } from "../base/secrets.ts";
import { type Credentials, credentialsOf } from "./programs.ts";

const SEPARATOR = /^[;&|\n]$/;
const LOGIN_OPTIONS = ["--user", "--proxy-user"];
/** `aws configure set NAME VALUE` and its kind. */
const SETS = /^(config|set|setenv)$/;

/** `me:secret`. A user and a group, as in `--user 1000:1000`, are none. */
function maskLogin(value: string): string {
  if (/^(\d+:\d+|(\w+):\2|\$\{?UID\}?:\$\{?GID\}?|\$_:\$_)$/.test(value)) return value;
  return value.replace(/^[^:]+:$/, `${MASK}:`).replace(/:.+/s, `:${MASK}`);
}

/** The option that a word starts with, as far as it is one of `names`: `-u` in `-su` and `-ume`, `--user=` in `--user=me`. */
function optionIn(word: string, names: readonly string[], switches = ""): string | undefined {
  const [group = ""] = /^-[a-zA-Z]+/.exec(word) ?? [];
  const first = [...group].findIndex((letter, place) => place > 0 && !switches.includes(letter));
  if (first > 0 && names.includes(`-${group[first]}`)) return group.slice(0, first + 1);
  const name = names.find((each) => word === each || word.startsWith(`${each}=`));
  return name && word.slice(0, name.length + 1);
}

/** Any word may name the program, so that `sudo mysql -pX` and `docker exec db mysql -pX` need no more knowledge. */
export function maskCredentialOptions(words: readonly string[]): string[] {
  let known: Credentials | undefined;
  let maskNext: ((value: string) => string) | undefined;
  return words.map((word, index) => {
    const pending = maskNext;
    maskNext = undefined;
    if (SEPARATOR.test(word)) {
      known = undefined;
      return word;
    }
    if (pending && !word.startsWith("--")) {
      // sshpass's own options end with its password, and `ssh -p 22` may follow.
      if (known?.once) known = undefined;
      return pending(word);
    }
    const previous = words[index - 1] ?? "";
    if (!word.startsWith("-")) {
      known = credentialsOf(previous, word) ?? credentialsOf(word) ?? (known?.once ? undefined : known);
      if (word === "Bearer" || (SETS.test(previous) && isSecretName(word))) maskNext = () => MASK;
      else if (/^pass(word|phrase):$/i.test(word)) maskNext = () => MASK;
      return word;
    }
    const { secret = [], attached = [], login = [], switches } = known ?? {};
    const loginOption = optionIn(word, [...login, ...LOGIN_OPTIONS], switches);
    const byName = /^--?[\w-]+$/.test(word) && isSecretName(word) && !optionIn(word, attached) ? word : undefined;
    const option = loginOption ?? byName ?? optionIn(word, [...secret, ...attached], switches);
    if (option === undefined) return word;
    const mask = loginOption ? maskLogin : (): string => MASK;
    if (option !== word) return option + mask(word.slice(option.length));
    if (!optionIn(word, attached, switches)) maskNext = mask;
    return word;
  });
}
