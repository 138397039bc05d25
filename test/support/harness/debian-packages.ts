import { existsSync } from "node:fs";

/** The programs that tests run for real, each with its Debian package. A path stands for a file outside PATH. */
const PACKAGES = {
  ps: "procps",
  zsh: "zsh",
  "/usr/bin/time": "time",
  fish: "fish",
  openssl: "openssl",
  git: "git",
  setarch: "util-linux",
  ruby: "ruby",
  shasum: "perl",
  shellcheck: "shellcheck",
  ip: "iproute2",
  unshare: "util-linux",
  nsenter: "util-linux",
  mount: "mount",
  "/usr/share/doc/libfaketime": "libfaketime",
  Xvfb: "xvfb",
  openbox: "openbox",
  xdotool: "xdotool",
  xrandr: "x11-xserver-utils",
  xwininfo: "x11-utils",
  setxkbmap: "x11-xkb-utils",
  ffmpeg: "ffmpeg",
  zenity: "zenity",
  "/usr/libexec/at-spi-bus-launcher": "at-spi2-core",
  xclip: "xclip",
  gio: "libglib2.0-bin",
  "/usr/share/doc/fonts-dejavu-core": "fonts-dejavu-core",
  pulseaudio: "pulseaudio",
  "mate-screensaver": "mate-screensaver",
  ffprobe: "ffmpeg",
  dunst: "dunst",
  "xfce4-panel": "xfce4-panel",
  "notify-send": "libnotify-bin",
  "v4l2-ctl": "v4l-utils",
  chromium: "chromium",
  "/usr/lib/libgnustep-gui.so.0.29": "libgnustep-gui0.29",
  "/usr/share/doc/gnustep-back0.29-cairo": "gnustep-back0.29-cairo",
  "/usr/share/doc/gnustep-gui-runtime": "gnustep-gui-runtime",
  "/usr/share/doc/libblocksruntime0": "libblocksruntime0",
  gdnc: "gnustep-base-runtime",
  gcc: "gcc",
  "systemd-analyze": "systemd",
  python3: "python3",
  make: "make",
  npm: "npm",
  "aarch64-linux-gnu-gcc": "gcc-aarch64-linux-gnu",
  "/usr/aarch64-linux-gnu/lib/libc.so.6": "libc6-arm64-cross",
  "qemu-aarch64": "qemu-user",
  ssh: "openssh-client",
  "/usr/sbin/sshd": "openssh-server",
  tinyproxy: "tinyproxy-bin",
  "dbus-run-session": "dbus",
  "gnome-keyring-daemon": "gnome-keyring",
  "/usr/share/doc/libsecret-1-0": "libsecret-1-0",
} as const;

export type Program = keyof typeof PACKAGES;

/** The programs that tests use on a Mac too. It has all but the last few, which Homebrew has under the same names. */
const ON_MAC: readonly string[] =
  "ps zsh /usr/bin/time openssl git ruby shasum perl gcc python3 make npm ssh /usr/sbin/sshd fish shellcheck ffmpeg".split(
    " ",
  );

export function belongsHere(program: Program): boolean {
  return process.platform === "linux" || ON_MAC.includes(program);
}

/** The packages of those programs that are not here. */
export function missingPackages(programs = (Object.keys(PACKAGES) as Program[]).filter(belongsHere)): string[] {
  const missing = programs.filter((program) => !(program.startsWith("/") ? existsSync(program) : Bun.which(program)));
  return [...new Set(missing.map((program) => PACKAGES[program]))];
}

export function installCommand(packages: readonly string[]): string[] {
  return ["apt-get", "install", "-y", "--no-install-recommends", ...packages];
}

export function installAdvice(packages: readonly string[]): string {
  return (process.platform === "linux" ? ["sudo", ...installCommand(packages)] : ["brew", "install", ...packages]).join(
    " ",
  );
}
