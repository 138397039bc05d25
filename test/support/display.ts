import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Rect, Size } from "../../src/desktop/desktop.ts";
import type { Program } from "./harness/debian-packages.ts";
import { type Launch, Running } from "./harness/product.ts";
import { scratchDir } from "./scratch.ts";
import { waitFor } from "./wait.ts";

/** For `describeWith`. */
export const DISPLAY_PROGRAMS: Program[] = [
  "Xvfb",
  "openbox",
  "xdotool",
  "xrandr",
  "xwininfo",
  "ffmpeg",
  "dbus-run-session",
  "/usr/share/doc/fonts-dejavu-core",
];

export interface DisplayOptions {
  size?: Size;
  /** Parts of the screen to declare as monitors. */
  monitors?: Rect[];
  /** By default the server takes the first that is free. */
  number?: number;
}

/**
 * A real X server with a window manager and a session bus of its own:
 * `await using display = await startDisplay()`, `newProduct(display.env)`, `display.start(["zenity", "--entry"])`.
 */
export async function startDisplay(options: DisplayOptions = {}): Promise<TestDisplay> {
  const display = new TestDisplay(options.size ?? { width: 1280, height: 800 });
  try {
    await display.open(options);
    return display;
  } catch (error) {
    await display.stop();
    throw error;
  }
}

export class TestDisplay {
  readonly dir = scratchDir();
  /** What a program needs to find this session. It names no home. */
  readonly env = {
    DISPLAY: "",
    DBUS_SESSION_BUS_ADDRESS: `unix:path=${this.dir}/bus`,
    XDG_RUNTIME_DIR: this.dir,
    // These spare each GTK program its search for services that are not here.
    NO_AT_BRIDGE: "1",
    GTK_A11Y: "none",
    GSETTINGS_BACKEND: "memory",
  };
  server!: Running;
  windowManager!: Running;
  private readonly running: Running[] = [];

  constructor(readonly size: Size) {}

  /** `env` with a home, a search path and a locale. */
  get fullEnv(): Record<string, string> {
    return { HOME: this.dir, PATH: "/usr/local/bin:/usr/bin:/bin", LANG: "C.UTF-8", ...this.env };
  }

  async open({ monitors = [], number }: DisplayOptions): Promise<void> {
    const screen = ["-screen", "0", `${this.size.width}x${this.size.height}x24`];
    const flags = ["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-extension", "GLX"];
    this.server = this.start(["Xvfb", ...(number === undefined ? [] : [`:${number}`]), ...flags, ...screen]);
    const bus = this.startBus();
    this.env.DISPLAY = `:${(await this.server.waitForOutput(/^(\d+)\n/m))[1]}`;
    for (const [index, { x, y, width, height }] of monitors.entries()) {
      // The first takes the server's one output, whose own monitor then goes away.
      const geometry = `${width}/${width}x${height}/${height}+${x}+${y}`;
      await this.run(["xrandr", "--setmonitor", `monitor-${index}`, geometry, index === 0 ? "screen" : "none"]);
    }
    this.windowManager = this.start(["openbox", "--sm-disable", "--startup", "echo managing"]);
    await this.windowManager.waitForOutput(/^managing$/m);
    await bus.waitForOutput(/^unix:/m);
  }

  /** Starts a program on this display. It ends with the display. */
  start(argv: readonly string[], launch: Launch = {}): Running {
    const running = new Running(argv, { cwd: this.dir, ...launch, env: { ...this.fullEnv, ...launch.env } });
    this.running.push(running);
    return running;
  }

  /** Runs a program to its end and gives its output, trimmed. Throws if it fails. */
  async run(argv: readonly string[], launch?: Launch): Promise<string> {
    const { exitCode, stdout, stderr } = await this.start(argv, launch).finished();
    if (exitCode !== 0) throw new Error(`${argv.join(" ")} exited with ${exitCode}: ${stderr}`);
    return stdout.trim();
  }

  xdotool(...args: (string | number)[]): Promise<string> {
    return this.run(["xdotool", ...args.map(String)]);
  }

  /** The visible windows whose title matches this regular expression, in any letter case. */
  async findWindows(title: string): Promise<number[]> {
    const { stdout } = await this.start(["xdotool", "search", "--onlyvisible", "--name", title]).finished();
    return stdout.split("\n").filter(Boolean).map(Number);
  }

  waitForWindow(title: string): Promise<number> {
    return waitFor(`a window titled ${title}`, async () => (await this.findWindows(title))[0]);
  }

  /** Resolves once the window has the keyboard. */
  async focus(window: number): Promise<void> {
    await this.xdotool("windowactivate", window);
    await waitFor("the focus", async () => Number(await this.xdotool("getwindowfocus").catch(() => 0)) === window);
  }

  /** Without the window manager's frame. */
  async bounds(window: number): Promise<Rect> {
    const text = await this.run(["xwininfo", "-id", String(window)]);
    const field = (name: string) => Number(new RegExp(`${name}: +(-?\\d+)`).exec(text)?.[1]);
    const [x, y] = [field("Absolute upper-left X"), field("Absolute upper-left Y")];
    return { x, y, width: field("Width"), height: field("Height") };
  }

  /** Writes a PNG of the whole screen or of an area, and returns its path. */
  async screenshot(path = join(this.dir, "screenshot.png"), area: Rect = { x: 0, y: 0, ...this.size }) {
    const input = ["-f", "x11grab", "-draw_mouse", "0", "-video_size", `${area.width}x${area.height}`];
    const source = `${this.env.DISPLAY}+${area.x},${area.y}`;
    await this.run(["ffmpeg", "-v", "error", "-y", ...input, "-i", source, "-frames:v", "1", path]);
    return path;
  }

  async stop(): Promise<void> {
    const [server, ...clients] = this.running.splice(0);
    await Promise.all(clients.map((client) => client.stop()));
    await server?.stop();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.stop();
  }

  /** It starts no service on demand: a test starts those it wants. */
  private startBus(): Running {
    const config = join(this.dir, "bus.conf");
    const policy = `<allow send_destination="*" eavesdrop="true"/><allow eavesdrop="true"/><allow own="*"/>`;
    const listen = `<listen>${this.env.DBUS_SESSION_BUS_ADDRESS}</listen>`;
    writeFileSync(
      config,
      `<busconfig><type>session</type>${listen}<policy context="default">${policy}</policy></busconfig>`,
    );
    return this.start(["dbus-daemon", "--nofork", "--print-address", `--config-file=${config}`]);
  }
}
