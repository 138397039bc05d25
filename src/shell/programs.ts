// The one table of what we know about programs, by name. The allowlist, rules, grants and binding all read it.
import { wordSet } from "../base/word-set.ts";
import { programName } from "./word.ts";

export interface Program {
  /** Its language. "posix" may lack bash's additions; we do not read a "foreign" one. */
  shell?: "posix" | "bourne" | "fish" | "foreign";
  /**
   * It starts a command named in its arguments. The allowlist looks through a "wrapper", never matches an "opaque"
   * launcher, which changes the rights or picks the program itself, and matches a "launcher" as any other program.
   */
  starts?: "wrapper" | "opaque" | "launcher";
  /** Its arguments can be code. A script is its "first" argument, or "any" that names a file. */
  interpreter?: { script?: "first" | "any"; inline?: RegExp | "first-operand"; loads?: RegExp };
  /** It runs what it is given, in a way that we do not read. */
  runsAnything?: true;
  /** A shell has a command of this name: "inert", a "prefix" of another, or one that can "assign" or "evaluate". */
  builtin?: "inert" | "prefix" | "assign" | "evaluate";
  /** One file that is another program under each of its names. An "applet" is also chosen by the first argument. */
  multiCall?: "name" | "applet";
  /** Its first word is an operand, not a subcommand. */
  noSubcommands?: true;
  /** It prints any file that it is given. */
  readsFiles?: true;

  /** The options, before any subcommand or command, whose value may be the next word. */
  valued?: string;
  /** Known options without a value. For a wrapper, only those that change neither the program nor its rights. */
  switches?: RegExp;
  /** A wrapper's options that the allowlist does not look through. */
  risky?: RegExp;
  /** Its options are too many to know, so after one any word may be the command. */
  loose?: true;
  /** Words between the options and the command, such as a duration. */
  operands?: number;
  /** The option whose value is shell text. */
  code?: RegExp;
  /** Words before the command that are not it, such as a version. "--" ends them. */
  skips?: RegExp;
  /** The option after which all words are the command. */
  command?: RegExp;
  /** The command may also be given as shell text. */
  takesText?: true;
  /** The subcommands that start a command. Without this, every use does. */
  after?: RegExp;
  /** Its own subcommands. It takes any other word for a package's program. */
  subcommands?: ReadonlySet<string>;
  /** The command may be a package with a version, as in `tsc@5`. */
  packages?: true;
  /** Elsewhere, the program of this name is another one. */
  only?: NodeJS.Platform;
}

const DASH_C = /^(-[a-zA-Z]*?c|--(command|call|session-command)(=|$))/;
const RUNS = /^(asuser|bsexec|compose|container|develop|dlx|exec|run|shell|submit|tool|x)$/;
const NPX = { valued: "-p -w --package", switches: /^--(yes|no-install)$/, code: DASH_C, packages: true } as const;
const PNPM = { ...NPX, starts: "opaque", valued: "-C -F --package", after: /^(exec|dlx)$/ } as const;
const RUNNER = { starts: "launcher", loose: true } as const;
const ANY = /^/;
const JS_INLINE = /^(-[a-z]*[ep]|--(eval|print))/i;
const PERL_INLINE = /^-\w*e|^-M.*[\s;]/i;
const PYTHON_INLINE = /^-[a-z]*c/i;

// biome-ignore format: one row a line
export const PROGRAM_ROWS: readonly [names: string, program: Program][] = [
  ["sh dash ash", { shell: "posix" }],
  ["bash ksh mksh yash zsh", { shell: "bourne" }],
  ["fish", { shell: "fish" }],
  ["csh tcsh elvish nu osh xonsh cmd powershell pwsh", { shell: "foreign" }],

  [": cd pwd true false test [", { builtin: "inert" }],
  ["command builtin", { builtin: "prefix", starts: "wrapper" }],
  ["exec", { builtin: "prefix", starts: "wrapper", valued: "-a", risky: /^-a/ }],
  ["noglob nocorrect - and or not begin", { builtin: "evaluate", starts: "launcher" }],
  ["repeat", { builtin: "evaluate", starts: "launcher", operands: 1 }],
  [`. source eval alias trap export declare typeset local readonly unset let read mapfile readarray getopts hash enable fc
    pushd popd chdir emulate autoload zmodload`, { builtin: "evaluate" }],
  [`printf print wait set shift jobs fg bg type ulimit umask unalias history sched stat vared which whence log logout login
    limit complete bind shopt setopt functions getln integer float private`, { builtin: "assign" }],

  ["env", { starts: "wrapper", valued: "-u -C -P -a --unset --chdir", switches: /^(-|-[0i]+|--(ignore-environment|null))$/, risky: /^-([CPa]|-chdir)/ }],
  ["nohup", { starts: "wrapper" }],
  ["nice", { starts: "wrapper", valued: "-n --adjustment", switches: /^-(n[-+]?)?\d+$/ }],
  ["timeout", { starts: "wrapper", valued: "-k -s --kill-after --signal", switches: /^(-v|--(foreground|preserve-status|verbose))$/, operands: 1 }],
  ["stdbuf", { starts: "wrapper", valued: "-i -o -e --input --output --error" }],
  ["time", { starts: "wrapper", valued: "-f -o --format --output", switches: /^(-[lpqv]|--(quiet|verbose))$/, risky: /^(-o|--output)/ }],
  ["flock", { starts: "wrapper", valued: "-E -w --conflict-exit-code --timeout --wait", switches: /^(-[eFnosx]+|--(close|exclusive|nb|no-fork|nonblock|shared|verbose))$/, operands: 1, code: DASH_C }],
  ["caffeinate", { starts: "wrapper", valued: "-t -w", switches: /^-[dimsu]$/ }],
  ["sandbox-exec", { starts: "wrapper", valued: "-f -n -p -D", risky: /^-n/ }],
  ["arch", { starts: "wrapper", valued: "-arch", switches: /^-(32|64|arm64e?|i386|x86_64h?)$/, loose: true, only: "darwin" }],
  ["xcrun", { starts: "wrapper", switches: /^(-[klnrv]|--(kill-cache|log|no-cache|run|verbose))$/, loose: true, only: "darwin" }],

  ["sudo", { starts: "opaque", valued: "-a -C -c -D -g -p -R -r -T -t -U -u --user --group --chdir", switches: /^--preserve-env$/ }],
  ["doas", { starts: "opaque", valued: "-a -C -u" }],
  ["su runuser", { starts: "opaque", valued: "-g -G -s -u -w --user --group", code: DASH_C }],
  ["script", { starts: "opaque", valued: "-B -E -I -m -O -o -T", operands: 1, code: DASH_C }],
  ["watch", { starts: "opaque", valued: "-n --interval", builtin: "assign" }],
  ["ionice", { starts: "opaque", valued: "-c -n -p -P -u" }],
  ["setsid unbuffer eatmydata catchsegv", { starts: "opaque" }],
  ["chroot gosu taskset chrt", { starts: "opaque", operands: 1 }],
  ["busybox toybox", { starts: "opaque", multiCall: "applet" }],
  [`pkexec run0 setpriv numactl cpulimit nsenter unshare bwrap firejail proot setarch linux32 linux64 systemd-run proxychains
    proxychains4 torify torsocks xvfb-run`, { starts: "opaque", valued: "--user --group --chdir", loose: true }],
  ["npx bunx", { ...NPX, starts: "opaque" }],
  ["npm", { ...NPX, starts: "opaque", after: /^(exec?|x)$/i }],
  ["pnpm", { ...PNPM, subcommands: wordSet(`add audit bin config dedupe deploy help import init install licenses link list
    outdated patch prune publish rebuild remove restart root run server start stop store test unlink update view why`) }],
  ["yarn", { ...PNPM, subcommands: wordSet(`add audit autoclean bin cache check config create dedupe global help import info
    init install licenses link list login logout outdated owner pack prune publish remove tag team unlink upgrade version versions why`) }],

  ["pnpx uvx", { ...NPX, starts: "launcher" }],
  ["chronic", { starts: "launcher" }],
  [`prlimit systemd-inhibit dbus-run-session strace ltrace dtruss valgrind fakeroot taskpolicy lockf rlwrap sshpass
    ssh-agent`, { starts: "launcher", loose: true }],

  // Version managers and environment tools.
  ["uv poetry pipenv pipx pdm rye", { starts: "launcher", valued: "-C -n -p --directory --env-file --extra --from --group --package --project --python --spec --with", after: /^run$/, skips: /^tool$/ }],
  ["conda mamba micromamba", { starts: "launcher", valued: "-n -p -r --cwd --name --prefix --root-prefix", switches: /^--(live-stream|no-capture-output)$/, after: /^run$/ }],
  ["asdf berglas bundle cabal goenv jenv nodenv opam phpenv plenv pyenv rbenv stack", { starts: "launcher", after: /^exec$/ }],
  ["direnv", { starts: "launcher", operands: 1, after: /^exec$/ }],
  ["mise rtx", { starts: "launcher", valued: "-C -E -j --cd --env --jobs", after: /^(exec|x)$/, skips: ANY, code: DASH_C, multiCall: "name" }],
  ["rustup", { starts: "launcher", switches: /^--install$/, after: /^run$/, operands: 1, multiCall: "name" }],
  ["nvm", { starts: "launcher", switches: /^--(lts|silent)$/, after: /^exec$/, skips: /^(v?\d|lts\/|(default|node|stable|system)$)/ }],
  ["rvm", { starts: "launcher", after: /^(do|exec)$/, skips: /^(\w+-\d|[\d@.]|(all|default|system)$)/ }],
  ["fnm", { ...RUNNER, valued: "--using", after: /^exec$/ }],
  ["volta", { ...RUNNER, valued: "--env --node --npm --pnpm --yarn", after: /^run$/ }],
  ["corepack pkgx", { starts: "launcher", skips: /^\+/, packages: true }],
  ["nix", { starts: "launcher", after: /^(develop|run|shell)$/, skips: ANY, command: /^(-c|--command)$/ }],
  ["nix-shell", { starts: "launcher", skips: ANY, code: /^--(command|run)$/ }],
  ["guix", { starts: "launcher", after: /^(environment|shell)$/, skips: ANY }],
  ["devbox hatch pixi", { ...RUNNER, valued: "-c -e -s --config --env --env-file --environment --manifest-path --spec", after: /^(exec|run)$/, skips: /^[+-]\w+=/, takesText: true }],
  ["devenv flox", { ...RUNNER, valued: "-d -r --dir", after: /^(activate|shell)$/ }],
  ["dotenv godotenv", { ...RUNNER, valued: "-e -f -v --file", skips: /^run$/ }],
  ["env-cmd", { ...RUNNER, valued: "-e -f -r --environments --file --rc-file", takesText: true }],
  ["cross-env cross-env-shell", { starts: "launcher", takesText: true }],
  ["envchain envdir", { starts: "launcher", operands: 1 }],

  // Secret runners.
  ["dotenvx", { ...RUNNER, valued: "-e -f -fk -fv --convention --env --env-file", after: /^run$/ }],
  ["bws doppler infisical op phase teller", { ...RUNNER, valued: "-c -p --account --config --env --env-file --path --project --project-id --projectId --token", after: /^run$/, code: /^--command(=|$)/, takesText: true }],
  ["fnox hcp ksm railway secrethub secretspec vlt", { ...RUNNER, after: /^(exec|run)$/, skips: /^(vault-secrets|vs)$/ }],
  ["aws-vault", { ...RUNNER, valued: "-d -t --backend --duration --mfa-token --prompt --region", switches: /^--no-session$/, after: /^exec$/, operands: 1 }],
  ["chamber", { starts: "launcher", after: /^exec$/, skips: ANY }],
  ["esc gopass", { ...RUNNER, after: /^(env|run)$/, skips: /^run$/, operands: 1 }],
  ["sops", { ...RUNNER, valued: "--filename --input-type --output-type --user", after: /^exec-(env|file)$/, operands: 1, takesText: true }],
  ["aws-sso aws2-wrap saml2aws", { ...RUNNER, valued: "-a -p --exec-profile --profile", skips: /^exec$/, takesText: true }],
  ["envconsul summon vaultenv", { ...RUNNER, valued: "-e -f -p --provider --secrets-file --yaml" }],

  ["xargs", { starts: "launcher", interpreter: {}, valued: "-a -d -E -I -J -L -n -P -R -S -s --max-args --max-procs", switches: /^(-[0rt]+|--(null|no-run-if-empty))$/ }],

  ["node", { interpreter: { script: "first", inline: JS_INLINE, loads: /^(-r|--(require|import|(experimental-)?loader|env-file))/ } }],
  ["bun", { interpreter: { script: "any", inline: JS_INLINE, loads: /^(-r|-c|--(bunfig|config|cwd|env-file|loader|preload|tsconfig-override))/ }, starts: "launcher", valued: "-p --package", after: /^x$/, packages: true }],
  ["deno", { interpreter: { script: "any", inline: JS_INLINE, loads: /^(-c|--(config|env-file|import-map|lock|node-modules-dir|preload))/ } }],
  ["esno jiti ts-node ts-node-esm tsx vite-node", { interpreter: { script: "any", inline: JS_INLINE } }],
  ["python", { interpreter: { script: "first", inline: PYTHON_INLINE } }],
  ["pypy", { interpreter: { script: "any", inline: PYTHON_INLINE } }],
  ["perl", { interpreter: { script: "first", inline: PERL_INLINE, loads: /^-[IMmS]/ } }],
  ["ruby", { interpreter: { script: "first", inline: PERL_INLINE, loads: /^(-[CIrS]|--(chdir|require))/ } }],
  ["php", { interpreter: { script: "first", inline: /^(-[a-z]*[rbe]|--(run|process))/i, loads: /^(-[cd]|--php-ini)/ } }],
  ["lua", { interpreter: { script: "any", inline: /^-e/i } }],
  ["awk mawk nawk sed", { interpreter: { script: "any", inline: "first-operand" } }],
  ["osascript rscript", { interpreter: { inline: /^-e/i } }],
  ["r", { interpreter: { inline: /^-e/i }, builtin: "assign" }],
  ["make", { interpreter: { inline: /^(-[a-z]*[ef]|--(ev|f|mak))/i } }],
  ["clj clojure elixir erl expect find gdb ghc ghci groovy guile iex julia raku scala scala-cli werl", { interpreter: {} }],

  [`at batch crontab daemonize dtrace ed emacs entr ex gio hyperfine ipython irb java jshell ld.so lldb luajit mosh nvim open
    parallel perf run-parts screen sg sqlite3 ssh swift tclsh tmux vi vim watchexec wine wish xdg-open xterm`, { runsAnything: true }],
  ["cargo dotnet flatpak go kubectl launchctl podman", { after: RUNS }],
  ["docker", { after: RUNS, valued: "-c -H -l -Dc -DH -Dl --config --context --host --log-level --tlscacert --tlscert --tlskey" }],
  ["snap", { after: RUNS, multiCall: "name" }],
  ["coreutils volta-shim ccache", { multiCall: "name", runsAnything: true }],
  ["git", { valued: "-C -c --git-dir --work-tree --namespace --super-prefix --config-env --attr-source --shallow-file" }],
  ["base64 cat cut dd diff grep head jq less nl od rg sort tac tail uniq", { noSubcommands: true, readsFiles: true }],
  [`chgrp chmod chown cp curl kill killall ln ls mkdir mv pkill rm rmdir rsync scp shred tar tee truncate unzip wc wget
    zip`, { noSubcommands: true }],
];

/** How a program spells its options, or one of its subcommands does. Rules read this. */
export interface Spellings {
  /** Commas join the names of one option. "=" follows one that takes a value, and "?" one that may. */
  options?: string;
  /** An option that is the same as several others together. */
  shorthands?: Readonly<Record<string, string>>;
  /** An option, or the first character of an operand, that does what these options do and more. */
  implies?: Readonly<Record<string, string>>;
  /** `-word` is one option, and the same as `--word`. */
  wholeWords?: true;
  /** The first word may be a group of options without a dash. */
  bareGroup?: true;
}

const FORCE = "-f,--force";
const TALK = "-q,--quiet -v,--verbose";
const COPY = `${FORCE} -i,--interactive -n,--no-clobber -S,--suffix= -t,--target-directory= -T,--no-target-directory -v,--verbose`;
const MESSAGE = "-m,--message= -F,--file=";

// biome-ignore format: one row a line
const SPELLING_ROWS: readonly [programs: string, subcommands: string, spellings: Spellings][] = [
  ["rm", "", { options: `-r,-R,--recursive ${FORCE} -d,--dir -i -I -v,--verbose --no-preserve-root --one-file-system` }],
  ["chgrp chmod chown", "", { options: "-R,--recursive -c,--changes -f,--silent,--quiet -h,--no-dereference -v,--verbose --no-preserve-root --from= --reference=" }],
  ["cp", "", { options: `${COPY} -r,-R,--recursive -a,--archive -l,--link -L,--dereference -s,--symbolic-link -u,--update`, implies: { "-a": "-r -p" } }],
  ["mv", "", { options: `${COPY} -u,--update` }],
  ["ln", "", { options: `${FORCE} -s,--symbolic -n,--no-dereference -r,--relative -t,--target-directory= -v,--verbose` }],
  ["shred", "", { options: `${FORCE} -n,--iterations= -s,--size= -u,--remove -z,--zero` }],
  ["sed", "", { options: "-i,--in-place -e,--expression= -f,--file= -E,-r,--regexp-extended -n,--quiet,--silent" }],
  ["grep", "", { options: "-r,--recursive -R,--dereference-recursive -e,--regexp= -f,--file= -i,--ignore-case", implies: { "-R": "-r" } }],
  ["tar", "", { bareGroup: true, options: "-c,--create -x,--extract,--get -t,--list -f,--file= -C,--directory= -P,--absolute-names -z,--gzip --remove-files" }],
  ["kill killall", "", { wholeWords: true, options: "-9,-KILL,-SIGKILL -15,-TERM,-SIGTERM" }],
  ["pkill", "", { options: "-9,-KILL,-SIGKILL -f,--full -u,--euid= -x,--exact" }],
  ["crontab", "", { options: "-e -l -r -u=" }],
  ["rsync", "", { options: `${TALK} -a,--archive -r,--recursive -n,--dry-run -z,--compress -e,--rsh= -f,--filter= --exclude= --include= --delete
    --del,--delete-during --delete-after --delete-before --delete-delay --delete-excluded --remove-source-files,--remove-sent-files`,
    implies: { "-a": "-r", "--del": "--delete", "--delete-after": "--delete", "--delete-before": "--delete", "--delete-delay": "--delete", "--delete-excluded": "--delete" } }],
  ["curl", "", { options: `-X,--request= -d,--data,--data-ascii= --data-binary= --data-raw= --data-urlencode= --json= -F,--form= -T,--upload-file=
    -H,--header= -u,--user= -A,--user-agent= -b,--cookie= -c,--cookie-jar= -e,--referer= -K,--config= -m,--max-time= -o,--output= -w,--write-out=
    -x,--proxy= -k,--insecure -f,--fail -L,--location -O,--remote-name -s,--silent -S,--show-error -i,--include -I,--head -v,--verbose`,
    implies: { "--data-binary": "-d", "--data-raw": "-d", "--data-urlencode": "-d", "--json": "-d" } }],
  ["wget", "", { options: `${TALK} -O,--output-document= -o,--output-file= -P,--directory-prefix= -r,--recursive --no-check-certificate` }],

  ["git", "push", { options: `${FORCE} ${TALK} -d,--delete -n,--dry-run -u,--set-upstream -o,--push-option= --all,--branches --mirror --prune
    --tags --follow-tags --force-with-lease --force-if-includes --no-verify --repo= --receive-pack,--exec=`, implies: { "+": "-f", ":": "-d", "--mirror": "-f" } }],
  ["git", "clean", { options: `${FORCE} ${TALK} -d -x -X -n,--dry-run -i,--interactive -e,--exclude=` }],
  ["git", "reset", { options: `${TALK} --hard --keep --merge --mixed --soft -p,--patch` }],
  ["git", "branch", { options: `${FORCE} ${TALK} -d,--delete -m,--move -c,--copy -a,--all -r,--remotes -l,--list -u,--set-upstream-to= --format=`, shorthands: { "-D": "-d -f", "-M": "-m -f", "-C": "-c -f" } }],
  ["git", "checkout", { options: `${FORCE} ${TALK} -b= -B= -m,--merge -p,--patch -t,--track --orphan=` }],
  ["git", "switch", { options: `${FORCE},--discard-changes ${TALK} -c,--create= -C,--force-create= -d,--detach` }],
  ["git", "restore", { options: "-S,--staged -W,--worktree -s,--source= -p,--patch" }],
  ["git", "commit", { options: `${MESSAGE} ${TALK} -a,--all -n,--no-verify -s,--signoff -C,--reuse-message= -c,--reedit-message= -t,--template= --amend --author= --date= --fixup= --trailer=` }],
  ["git", "merge", { options: `${MESSAGE} -s,--strategy= -X,--strategy-option= --no-verify` }],
  ["git", "rebase", { options: "-i,--interactive -f,--force-rebase -x,--exec= -s,--strategy= -X,--strategy-option= --onto= --no-verify" }],
  ["git", "tag", { options: `${FORCE} ${MESSAGE} -a,--annotate -d,--delete -l,--list` }],
  ["git", "add", { options: `${FORCE} -A,--all -n,--dry-run -p,--patch -u,--update` }],
  ["git", "fetch mv pull rm submodule worktree", { options: `${FORCE} ${TALK}` }],
  ["git", "stash", { options: "-a,--all -m,--message= -u,--include-untracked" }],
  ["gh", "", { options: "-R,--repo= -X,--method= -y,--yes" }],

  ["docker podman", "create exec run", { options: `-d,--detach -i,--interactive -t,--tty -e,--env= -v,--volume= -p,--publish= -u,--user= -w,--workdir=
    --net,--network= --name= --mount= --entrypoint= --env-file= --pid= --cap-add= --privileged --rm` }],
  ["docker podman", "rm rmi remove", { options: `${FORCE} -v,--volumes` }],
  ["docker podman", "prune", { options: `${FORCE} -a,--all --filter= --volumes` }],
  ["docker podman docker-compose", "down", { options: "-v,--volumes -t,--timeout= --rmi= --remove-orphans" }],
  ["helm kubectl oc", "", { options: "-n,--namespace? -A,--all-namespaces --all --force" }],
  ["kubectl oc", "apply create delete drain get replace", { options: "-n,--namespace= -f,--filename= -k,--kustomize= -l,--selector= -o,--output= -R,--recursive --context= --grace-period=" }],
  ["npm pnpm", "", { options: `${FORCE} -g,--global -y,--yes -S,--save -D,--save-dev -E,--save-exact --access= --registry= --tag=` }],
  ["pip pip3", "", { options: "-U,--upgrade -e,--editable= -r,--requirement= -i,--index-url= -y,--yes --break-system-packages --user" }],
  ["apt apt-get dnf yum", "", { options: "-y,--yes,--assume-yes,--assumeyes --purge" }],
  ["brew", "", { options: FORCE }],

  ["find", "", { wholeWords: true, options: "-name= -iname= -path= -ipath= -regex= -iregex= -newer= -perm= -size= -type= -mtime= -printf=" }],
  ["terraform terragrunt tofu", "", { wholeWords: true, options: "-auto-approve -destroy -target= -var= -var-file=" }],
  ["cc clang defaults diskutil ffmpeg gcc go hdiutil java networksetup openssl packer plutil swift vault xcodebuild", "", { wholeWords: true }],
];

const SPELLINGS = new Map(
  SPELLING_ROWS.flatMap(([programs, subcommands, row]) =>
    programs.split(" ").flatMap((name) => subcommands.split(" ").map((word) => [`${name} ${word}`, row] as const)),
  ),
);

/** Without a subcommand, those that hold throughout the program's arguments. */
export function spellingsOf(path: string, subcommand = ""): Spellings | undefined {
  return SPELLINGS.get(`${tableName(path)} ${subcommand}`);
}

/** The options of a program that take a credential, though their names do not say so. */
export interface Credentials {
  secret?: readonly string[];
  /** The value is in the same word, or there is none: `mysql -p db` asks for the password. */
  attached?: readonly string[];
  /** The value is `user:password`. */
  login?: readonly string[];
  /** The letters that may come before such an option in one word. */
  switches?: string;
  /** It goes on to start another program, whose options are its own. */
  once?: true;
}

// biome-ignore format: one row a line
const CREDENTIAL_ROWS: readonly [commands: string, credentials: Credentials][] = [
  ["curl", { login: ["-u", "-U", "-E", "--cert"], secret: ["-b"], switches: "fGgIikLlNnOsSv" }],
  ["http, https, xh", { login: ["-a"] }],
  ["mysql, mysqladmin, mysqlcheck, mysqldump, mysqlimport, mysqlsh, mariadb, mariadb-admin, mariadb-dump, 7z, 7za, 7zz, rar, unrar", { attached: ["-p"] }],
  ["mongo, mongosh, mongodump, mongoexport, mongoimport, mongorestore, cqlsh, docker login, podman login, oc login, az login, cf login, registry login", { secret: ["-p"] }],
  ["sshpass", { secret: ["-p"], once: true }],
  ["redis-cli, valkey-cli", { secret: ["-a"] }],
  ["zip, unzip, sqlcmd, bcp, ipmitool, mosquitto_pub, mosquitto_sub", { secret: ["-P"], switches: "oqr" }],
  ["ldapadd, ldapdelete, ldapmodify, ldapsearch, ldapwhoami", { secret: ["-w"], switches: "x" }],
  ["ssh-keygen", { secret: ["-N", "-P"] }],
  ["openssl", { secret: ["-k", "-K"] }],
  ["security add-generic-password, security add-internet-password", { secret: ["-w"] }],
  ["security create-keychain, security unlock-keychain, security import, security set-key-partition-list", { secret: ["-p", "-P", "-k"] }],
  ["secret set", { secret: ["-b", "--body"] }],
];

const CREDENTIALS = new Map(
  CREDENTIAL_ROWS.flatMap(([commands, row]) => commands.split(", ").map((command) => [command, row] as const)),
);

export function credentialsOf(path: string, subcommand?: string): Credentials | undefined {
  return CREDENTIALS.get(subcommand === undefined ? programName(path) : `${programName(path)} ${subcommand}`);
}

const PROGRAMS = new Map(
  PROGRAM_ROWS.flatMap(([names, row]) => [...wordSet(names)].map((name) => [name, row] as const)),
);

export const FILE_READERS: readonly string[] = [...PROGRAMS].filter(([, row]) => row.readsFiles).map(([name]) => name);

/** Other names of a program in the table: GNU's tools on a Mac, and the dynamic loader. */
const GNU_PREFIX = /^g(?=(awk|chroot|env|find|make|nice|nohup|sed|stdbuf|time|timeout|xargs)$)/;
const LOADER = /^ld[-.].*so.*/s;

export const MAX_PATH = 4096;

/** The name under which the table knows a program: `timeout` for gtimeout, `python` for python3.12. */
export function tableName(path: string): string {
  const name = programName(path.slice(-MAX_PATH)).replace(GNU_PREFIX, "").replace(LOADER, "ld.so");
  const unversioned = name.replace(/-?\d[\d.]{0,20}$/, "").replace(/^nodejs$/, "node");
  return PROGRAMS.get(unversioned)?.interpreter ? unversioned : name;
}

/** What is known of the program with this name or path. For most, nothing. */
export function programOf(path: string): Program {
  return PROGRAMS.get(tableName(path)) ?? {};
}

/** A shell finds its own commands by their exact spelling. */
export function builtinOf(name: string): Program["builtin"] {
  return PROGRAMS.get(name)?.builtin;
}

export function isShell(path: string): boolean {
  return programOf(path).shell !== undefined;
}

export function isInterpreter(path: string): boolean {
  return programOf(path).interpreter !== undefined;
}

/** Whether an allowlist entry for the program itself is never what lets it run. */
export function isNeverMatched(path: string): boolean {
  const { starts, after } = programOf(path);
  return starts === "wrapper" || (starts === "opaque" && !after);
}

export function takesValue({ valued = "" }: Program, option: string): boolean {
  return valued.split(" ").includes(option);
}

/** Whether the program, with this first argument, runs whatever the other arguments say. Without one: whether it ever does. */
export function runsItsArguments(path: string, first?: string): boolean {
  const { shell, interpreter, runsAnything, starts, after, subcommands } = programOf(path);
  if (shell || interpreter || runsAnything) return true;
  if (!after) return starts !== undefined;
  return first === undefined || after.test(first) || RUNS.test(first) || subcommands?.has(first) === false;
}
