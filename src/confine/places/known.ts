// Where programs keep their secrets, their start-up files and their caches. A path starts from the home.

import { existsSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import { isWithin } from "../../base/paths.ts";
import { userProgramDirectories } from "../../policy/program-directories.ts";
import type { Environment } from "../../state/profile.ts";

const MAC = process.platform === "darwin";

const words = (text: string): string[] => text.trim().split(/\s+/);
const under = (folder: string, names: readonly string[]): string[] => names.map((name) => `${folder}/${name}`);

/** Dotfile managers link single files into these, so the targets of their entries are secret too. */
export const KEY_FOLDERS = words(".ssh .gnupg .aws .azure .kube .config/gh .config/gcloud .config/sops/age");

const BROWSERS_AND_MAIL = words(`
  google-chrome google-chrome-beta google-chrome-unstable chromium BraveSoftware microsoft-edge vivaldi opera mozilla
  evolution Signal Slack discord`);

const SECRETS = [
  ...KEY_FOLDERS,
  // Keys, clouds and clusters
  ...words(`.pki .age .oci .boto .s3cfg .gsutil .vault-token .terraformrc .terraform.d/credentials.tfrc.json
    .pulumi/credentials.json .databrickscfg .cloudflared .fly/config.yml .wrangler/config .minikube .mc .kaggle
    .Xauthority .ICEauthority .pgpass .my.cnf .mylogin.cnf`),
  ...under(".config", words("doctl hcloud rclone sops age netlify .wrangler configstore/firebase-tools.json stripe")),
  ".local/share/com.vercel.cli",
  // Git and registries
  ...words(`.netrc .authinfo .authinfo.gpg .git-credentials .git-credential-cache .gitcookies .npmrc .pypirc .dockercfg
    .docker/config.json .cargo/credentials .cargo/credentials.toml .gem/credentials .local/share/gem/credentials
    .composer/auth.json .m2/settings-security.xml .subversion/auth .huggingface/token .cache/huggingface/token
    .cache/huggingface/stored_tokens .local/share/uv/credentials`),
  ...under(".config", words("git/credentials hub glab-cli containers/auth.json helm/registry composer/auth.json")),
  ".config/pypoetry/auth.toml",
  // Password managers and keyrings
  ...words(".password-store .1password .op .lpass .gnome2/keyrings"),
  ...under(".config", [...words("op 1Password Bitwarden keepassxc gopass rbw"), "Bitwarden CLI"]),
  ...under(".local/share", words("keyrings kwalletd python_keyring gopass rbw pki")),
  // Other agents
  ...words(`.claude.json .claude.json.backup .claude/.credentials.json .codex/auth.json .gemini/oauth_creds.json
    .gemini/.env .qwen/oauth_creds.json .continue/.env .local/share/opencode/auth.json .config/github-copilot
    .config/openclaw .config/Code/User/globalStorage .config/Cursor/User/globalStorage`),
  // Browsers and mail
  ...words(".mozilla .librewolf .zen .thunderbird .msmtprc .mbsyncrc .fetchmailrc .local/share/evolution"),
  ...under(".config", BROWSERS_AND_MAIL),
  ...under("snap", words("firefox chromium brave thunderbird bitwarden")),
  ...under(
    ".var/app",
    words(`org.mozilla.firefox org.mozilla.Thunderbird com.google.Chrome org.chromium.Chromium com.brave.Browser
      com.microsoft.Edge com.bitwarden.desktop org.keepassxc.KeePassXC`),
  ),
  // History. Any other ~/.*_history is found by its name.
  ...words(`.bash_history .zsh_history .zhistory .histfile .history .sh_history .bash_sessions .zsh_sessions
    .python_history .node_repl_history .psql_history .mysql_history .sqlite_history .rediscli_history .irb_history
    .Rhistory .dbshell .mongodb .lesshst .viminfo .ipython/profile_default/history.sqlite .local/share/fish/fish_history
    .local/share/atuin .local/share/mcfly .config/nushell/history.txt .local/state/bash .local/state/zsh`),
  ...under("Library", words("Keychains Cookies Safari Mail Messages Accounts Thunderbird HTTPStorages")),
  ...under("Library/Containers", words("com.apple.Safari com.apple.mail com.bitwarden.desktop")),
  "Library/Group Containers/2BUA8C4S2C.com.1password",
  ...under("Library/Application Support", [
    ...words(`Google/Chrome Chromium BraveSoftware Firefox Arc Vivaldi com.operasoftware.Opera 1Password Bitwarden
      KeePassXC Signal Slack discord Claude OpenClaw doctl com.vercel.cli sops pypoetry/auth.toml
      Code/User/globalStorage Cursor/User/globalStorage`),
    ...["Google/Chrome Beta", "Google/Chrome Canary", "Microsoft Edge", "Bitwarden CLI"],
  ]),
];

export const HISTORY_NAME = /^\..*[_-]history$/;

/** Each names a secret file or folder, or several with colons between. */
const SECRET_VARIABLES = words(`
  GNUPGHOME KUBECONFIG AWS_SHARED_CREDENTIALS_FILE AWS_CONFIG_FILE AWS_WEB_IDENTITY_TOKEN_FILE AZURE_CONFIG_DIR
  CLOUDSDK_CONFIG GOOGLE_APPLICATION_CREDENTIALS GH_CONFIG_DIR NETRC NPM_CONFIG_USERCONFIG npm_config_userconfig
  REGISTRY_AUTH_FILE PASSWORD_STORE_DIR PGPASSFILE SOPS_AGE_KEY_FILE HF_TOKEN_PATH XAUTHORITY HISTFILE PYTHON_HISTORY
  NODE_REPL_HISTORY OPENCLAW_OAUTH_DIR OPENCLAW_AGENT_DIR`);

const SYSTEM_SECRETS = [
  ...words("/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/master.passwd /etc/krb5.keytab /etc/ssl/private"),
  ...words("rsa dsa ecdsa ed25519").map((kind) => `/etc/ssh/ssh_host_${kind}_key`),
];

/** What runs, or says what runs, when the owner logs in or starts a shell, an editor or git. */
const START_UP = [
  ...words(`.profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .bash_completion .bashrc.d .zshenv
    .zprofile .zshrc .zlogin .zlogout .oh-my-zsh .cshrc .tcshrc .login .kshrc .inputrc .pam_environment .xprofile
    .xinitrc .xsession .xsessionrc .gitconfig .tmux.conf .vimrc .vim .emacs .emacs.d .forward .cargo/env .nvm/nvm.sh
    bin .local/bin .cargo/bin .bun/bin go/bin Applications Library/LaunchAgents`),
  ...under(
    ".config",
    words("autostart autostart-scripts systemd environment.d plasma-workspace fish zsh git nvim tmux"),
  ),
  ...under(".local/share", words("systemd applications dbus-1 bash-completion")),
];

const CACHE = MAC ? "Library/Caches" : ".cache";

/** By the program that fills them. None is a folder of programs on PATH. */
const CACHES: Readonly<Record<string, readonly string[]>> = {
  npm: [".npm", `${CACHE}/node-gyp`, ".cache/node/corepack"],
  yarn: [MAC ? `${CACHE}/Yarn` : ".cache/yarn", ".yarn/berry/cache", ".yarn/berry/metadata", ".yarn/berry/index"],
  pnpm: [`${CACHE}/pnpm`, MAC ? "Library/pnpm/store" : ".local/share/pnpm/store"],
  bun: [".bun/install/cache"],
  deno: [`${CACHE}/deno`],
  python3: [`${CACHE}/pip`],
  uv: [".cache/uv"],
  poetry: [`${CACHE}/pypoetry`],
  cargo: [".cargo/registry", ".cargo/git"],
  go: [`${CACHE}/go-build`, "go/pkg/mod", "go/pkg/sumdb"],
  mvn: [".m2/repository"],
  gradle: under(".gradle", words("caches wrapper daemon native .tmp")),
  composer: [`${CACHE}/composer`],
  dotnet: [".nuget/packages"],
  ccache: [`${CACHE}/ccache`],
  zig: [".cache/zig"],
  swift: [`${CACHE}/org.swift.swiftpm`],
};

/** Signs of a program that only a login shell finds, or that a project brings along. */
const SIGNS: Readonly<Record<string, readonly string[]>> = {
  npm: words(".nvm .volta .asdf .local/share/fnm .local/share/mise"),
  bun: [".bun"],
  cargo: [".cargo"],
  go: ["go"],
  mvn: [".m2"],
  gradle: [".gradle"],
  uv: [".local/bin/uv"],
};

/** Cargo locks these beside its caches. They are writable if they exist. */
const CACHE_FILES = under(".cargo", words(".package-cache .package-cache-mutate .global-cache"));

/** The variable that moves a folder of the home. */
const MOVED_BY = Object.entries({
  ".config": "XDG_CONFIG_HOME",
  ".local/share": "XDG_DATA_HOME",
  ".local/state": "XDG_STATE_HOME",
  ".cache": "XDG_CACHE_HOME",
  ".cargo": "CARGO_HOME",
  ".docker": "DOCKER_CONFIG",
  ".claude": "CLAUDE_CONFIG_DIR",
  ".codex": "CODEX_HOME",
  ".gradle": "GRADLE_USER_HOME",
  ".bun": "BUN_INSTALL",
  ".npm": "npm_config_cache",
  ".cache/huggingface": "HF_HOME",
  [`${CACHE}/pip`]: "PIP_CACHE_DIR",
  ".cache/uv": "UV_CACHE_DIR",
  [`${CACHE}/go-build`]: "GOCACHE",
  "go/pkg/mod": "GOMODCACHE",
  go: "GOPATH",
});

/** The tables above, as absolute paths for one user. */
export class KnownPlaces {
  private readonly moves: readonly { folder: string; to: string }[];

  constructor(
    private readonly home: string,
    private readonly env: Environment,
  ) {
    this.moves = MOVED_BY.flatMap(([folder, variable]) => this.named(variable).map((to) => ({ folder, to })));
  }

  /** The usual place, and then those that variables name. */
  at(path: string): string[] {
    const moves = this.moves.filter(({ folder }) => isWithin(path, folder));
    return [join(this.home, path), ...moves.map(({ folder, to }) => to + path.slice(folder.length))];
  }

  secrets(): string[] {
    return [
      ...SECRETS.filter((path) => MAC || !path.startsWith("Library/")).flatMap((path) => this.at(path)),
      ...SECRET_VARIABLES.flatMap((variable) => this.named(variable)),
      ...this.named("ZDOTDIR").flatMap((folder) => under(folder, words(".zsh_history .zhistory .zsh_sessions"))),
      ...this.named("XDG_RUNTIME_DIR").flatMap((folder) => under(folder, words("containers/auth.json keyring gnupg"))),
    ];
  }

  systemSecrets(): string[] {
    return [...(MAC ? ["/Library/Keychains"] : []), ...(process.geteuid?.() === 0 ? SYSTEM_SECRETS : [])];
  }

  startUp(): string[] {
    const named = words("ZDOTDIR BASH_ENV ENV GIT_CONFIG_GLOBAL").flatMap((variable) => this.named(variable));
    return [...START_UP.flatMap((path) => this.at(path)), ...userProgramDirectories(this.home, this.env), ...named];
  }

  /** `program` is absent for one that is not ours to create. */
  caches(): { path: string; program?: string }[] {
    const inUse = (path: string): string => this.at(path).at(-1) as string;
    return [
      ...Object.entries(CACHES).flatMap(([program, paths]) => paths.map((path) => ({ path: inUse(path), program }))),
      ...CACHE_FILES.map((path) => ({ path: inUse(path) })),
    ];
  }

  isSetUp(program: string): boolean {
    return (SIGNS[program] ?? []).some((sign) => this.at(sign).some(existsSync));
  }

  temporary(): string[] {
    const own = this.named("TMPDIR");
    // A Mac keeps each user's compiler caches beside their temporary folder.
    const beside = own.filter((path) => MAC && /\/var\/folders\/.*\/T$/.test(path)).map((path) => join(path, "../C"));
    return ["/tmp", "/var/tmp", ...own, ...beside];
  }

  /** The absolute paths in a variable. */
  named(variable: string): string[] {
    return (this.env[variable] ?? "")
      .split(":")
      .filter((path) => isAbsolute(path))
      .map((path) => resolve(path));
  }
}
