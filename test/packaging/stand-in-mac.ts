// Apple's programs cannot run on Linux, so the scripts meet recording stand-ins. The scripts themselves are real, and so
// are the processes that they stop. Unless a test asks for the real build, a stand-in for Bun copies a tiny bundle.
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Running } from "../support/harness/product.ts";
import { isRunning } from "../support/processes.ts";
import { scratchDir } from "../support/scratch.ts";
import { copyCheckout, ROOT } from "./support.ts";

export const MACH_O = Buffer.from("cffaedfe0c000001", "hex");

export const IDENTITIES = {
  selfSigned: { hash: "A".repeat(40), name: "OpenClaw Local" },
  development: { hash: "B".repeat(40), name: "Apple Development: Example (TEAM000001)" },
  distribution: { hash: "C".repeat(40), name: "Apple Distribution: Example (TEAM000001)" },
  developerId: { hash: "D".repeat(40), name: "Developer ID Application: Example (TEAM000001)" },
};

/** Each reads its behaviour from files in $state. */
const STAND_INS = {
  security: 'cat "$state/identities"',
  xattr: "",
  npm: "",
  ditto: "",
  xcrun: `case $2 in
      submit) printf '<key>id</key>\\n<string>42</string>\\n<key>status</key>\\n<string>%s</string>\\n' "$(cat "$state/verdict")" ;;
      staple) echo ticket >"$3/Contents/CodeResources" ;;
    esac`,
  plutil: `grep -A 1 "<key>$2</key>" "$6" | sed -n 's|.*<string>\\(.*\\)</string>|\\1|p'`,
  lipo: 'cat "$2" "$3" >"$5"',
  launchctl: 'if [[ $1 == print ]]; then cat "$state/job"; fi',
  codesign: `file=\${!#}
    case $1 in
      -dv) cat "$state/signature-\${file##*/}" >&2 2>/dev/null || cat "$state/signature" >&2 ;;
      --verify) [[ ! -e $state/invalid ]] ;;
      *)
        while [[ $# -gt 0 ]]; do [[ $1 != --entitlements ]] || cp "$2" "$state/entitlements-\${file##*/}"; shift; done
        [[ -s $state/errors ]] || exit 0
        head -n 1 "$state/errors" >&2
        rest=$(tail -n +2 "$state/errors"); printf %s "$rest" >"$state/errors"; exit 1 ;;
    esac`,
  open: `env >"$state/app-env"
    [[ ! -e $state/crashes ]] || exit 0
    (exec -a "$2/Contents/MacOS/OpenClaw" sleep 120) >/dev/null 2>&1 &
    echo $! >>"$state/pids"`,
};

export function writeBundle(app: string): string {
  mkdirSync(join(app, "Contents/MacOS"), { recursive: true });
  writeFileSync(join(app, "Contents/Info.plist"), "<key>CFBundleIdentifier</key>\n<string>ai.openclaw.mac</string>\n");
  for (const name of ["OpenClaw", "openclaw-mac"]) writeFileSync(join(app, "Contents/MacOS", name), MACH_O);
  return app;
}

/** Hold it with `await using`. */
export class StandInMac {
  readonly state = scratchDir();
  readonly root: string;
  readonly app: string;
  private readonly started: Running[] = [];

  constructor({ identities = [], realBuild = false } = {}) {
    this.root = realBuild ? copyCheckout() : join(this.state, "my checkout");
    this.app = join(this.root, "dist/OpenClaw.app");
    for (const [name, body] of Object.entries(STAND_INS)) this.install(join(this.state, "bin", name), body);
    const lines = identities.map(({ hash, name }, index) => `  ${index + 1}) ${hash} "${name}"\n`);
    this.set("identities", `${lines.join("")}     ${lines.length} valid identities found\n`);
    this.set("signature", "Format=Mach-O thin (arm64)\nTeamIdentifier=TEAM000001\n");
    this.set("verdict", "Accepted");
    if (realBuild) return;
    for (const name of ["scripts", "packaging"]) cpSync(join(ROOT, name), join(this.root, name), { recursive: true });
    writeBundle(join(this.state, "OpenClaw.app"));
    const build = `while [[ -e $state/slow ]]; do sleep 0.05; done; mkdir "\${!#}"; cp -R "$state/OpenClaw.app" "\${!#}"`;
    this.install(join(this.root, "node_modules/.bin/bun"), build);
  }

  set(name: string, text = ""): void {
    writeFileSync(join(this.state, name), text);
  }

  read(name: string): string {
    return existsSync(join(this.state, name)) ? readFileSync(join(this.state, name), "utf8") : "";
  }

  start(script: string, args: string[] = [], env = {}): Running {
    const base = { HOME: this.state, TMPDIR: this.state, PATH: `${this.state}/bin:/usr/bin:/bin`, BASH_COMPAT: "3.2" };
    const running = new Running([join(this.root, "scripts", script), ...args], { cwd: "/", env: { ...base, ...env } });
    this.started.push(running);
    return running;
  }

  run(script: string, args: string[] = [], env = {}) {
    return this.start(script, args, env).finished();
  }

  /** A process that `ps` shows as this executable. */
  async pretendToRun(executable: string): Promise<number> {
    const script = 'exec -a "$0" /bin/bash -c "echo up; while sleep 0.1; do :; done"';
    const running = new Running(["/bin/bash", "-c", script, executable], {});
    this.started.push(running);
    await running.waitForOutput(/up/);
    return running.pid;
  }

  calls(program: string): string[][] {
    const calls = this.read("calls").split("\n");
    return calls.map((line) => line.split("\t")).flatMap(([name, ...args]) => (name === program ? [args] : []));
  }

  signings(): string[][] {
    return this.calls("codesign").filter((args) => args.includes("--sign"));
  }

  /** The identities that signed anything. */
  signers(): string[] {
    return [...new Set(this.signings().map((args) => args[args.indexOf("--sign") + 1]))];
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.started.map((running) => running.stop()));
    for (const pid of this.read("pids").match(/\d+/g) ?? []) if (isRunning(Number(pid))) process.kill(Number(pid));
  }

  private install(path: string, body: string): void {
    mkdirSync(dirname(path), { recursive: true });
    const record = `(IFS=$'\\t'; echo "\${0##*/}$IFS$*") >>"$state/calls"`;
    writeFileSync(path, `#!/bin/bash\nstate='${this.state}'\n${record}\n${body}\n`, { mode: 0o755 });
  }
}
