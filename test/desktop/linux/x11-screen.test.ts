import { afterAll, beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import type { Display, LockState, Screen } from "../../../src/desktop/desktop.ts";
import { openX11Session } from "../../../src/desktop/linux/session.ts";
import { startDisplay } from "../../support/display.ts";
import { childrenOf } from "../../support/processes.ts";
import { describeWith } from "../../support/programs.ts";
import { waitFor } from "../../support/wait.ts";
import { colouredWindow, firstFrame, NEVER, openSession, X11_PROGRAMS } from "./x11-support.ts";

const ORANGE = [255, 128, 0];
const MONITORS = [
  { x: 0, y: 0, width: 800, height: 800 },
  { x: 800, y: 100, width: 479, height: 601 },
];

describeWith(X11_PROGRAMS, "the X11 screen", () => {
  let session: Awaited<ReturnType<typeof openSession>>;
  let window: Awaited<ReturnType<typeof colouredWindow>>;
  let second: Display;
  beforeAll(async () => {
    session = await openSession({ monitors: MONITORS });
    window = await colouredWindow(session.display, "orange", "#ff8000", "200x120+900+200");
    second = (await session.screen.displays())[1];
  });
  afterAll(() => session[Symbol.asyncDispose]());

  async function capture(target: Parameters<Screen["capture"]>[0]) {
    const path = join(session.display.dir, "capture.png");
    await Bun.write(path, await new Bun.Image(await session.screen.capture(target, NEVER)).png().bytes());
    return firstFrame(session.display, path);
  }

  async function record(includeAudio: boolean, signal = NEVER, durationMs = 500) {
    const path = join(session.display.dir, "recording.mp4");
    const result = await session.screen.record?.({ display: second, durationMs, fps: 10, includeAudio, path }, signal);
    const probe = ["ffprobe", "-v", "error", "-of", "json", "-show_streams", path];
    return { ...result, path, streams: JSON.parse(await session.display.run(probe)).streams };
  }

  test("lists the monitors", async () => {
    expect(await session.screen.displays()).toMatchObject(
      MONITORS.map((bounds, index) => ({ name: `monitor-${index}`, bounds, scale: 1 })),
    );
  });

  test("a monitor's pixels are those that ffmpeg sees, and the pointer is drawn in", async () => {
    const { display, input } = session;
    const picture = await capture({ area: second.bounds });
    expect(picture).toMatchObject({ width: 479, height: 601 });
    expect(picture.at(window.bounds.x - 800 + 100, window.bounds.y - 100 + 60)).toEqual(ORANGE);
    const reference = await firstFrame(display, await display.screenshot(undefined, second.bounds));
    expect(picture.pixels.equals(reference.pixels)).toBe(true);

    await input.post({ kind: "move", to: { x: 1200, y: 600 }, modifiers: [] });
    const around = { area: { x: 1180, y: 580, width: 40, height: 40 } };
    expect((await capture(around)).pixels.some(Boolean)).toBe(true);
    await input.post({ kind: "move", to: { x: 0, y: 0 }, modifiers: [] });
    expect((await capture(around)).pixels.some(Boolean)).toBe(false);
  });

  test("captures one window, and names what cannot be captured", async () => {
    const picture = await capture({ windowId: window.id });
    expect([picture.width, picture.height, picture.at(0, 0), picture.at(199, 119)]).toEqual([200, 120, ORANGE, ORANGE]);
    await expect(capture({ windowId: 0x1234567 })).rejects.toThrow("closed or not on the screen");
    await expect(capture({ area: { x: 5000, y: 0, width: 9, height: 9 } })).rejects.toThrow("off the screen");
  });

  test("records a monitor of odd size, silently when there is no sound server", async () => {
    const { hasAudio, streams, path } = await record(true);
    expect({ hasAudio, streams }).toMatchObject({ hasAudio: false, streams: [{ codec_name: "h264", width: 480 }] });
    expect(Number(streams[0].duration)).toBeCloseTo(0.5, 0);
    const colour = (await firstFrame(session.display, path)).at(200, 180);
    for (const [channel, value] of ORANGE.entries()) expect(Math.abs(colour[channel] - value)).toBeLessThan(12);
  });

  test("a cancelled recording leaves no ffmpeg", async () => {
    const recorders = () => childrenOf(process.pid).filter(({ command }) => command.includes("libx264"));
    const cancel = new AbortController();
    const recording = record(false, cancel.signal, 60_000).catch((error) => error.message);
    await waitFor("ffmpeg", () => recorders().length > 0);
    cancel.abort(new Error("cancelled"));
    expect([await recording, recorders()]).toEqual(["cancelled", []]);
  });

  describeWith(["pulseaudio"], "with a sound server", () => {
    test("records what the speakers play", async () => {
      const modules = ["-L", "module-null-sink norewinds=1", "-L", "module-native-protocol-unix"];
      const env = { DBUS_SYSTEM_BUS_ADDRESS: session.display.env.DBUS_SESSION_BUS_ADDRESS };
      const server = session.display.start(
        ["pulseaudio", "-n", "-v", "--realtime=no", "--high-priority=no", ...modules],
        { env },
      );
      await server.waitForOutput(/startup complete/);
      expect(await record(true)).toMatchObject({
        hasAudio: true,
        streams: [{ codec_name: "h264" }, { codec_name: "aac" }],
      });
      await server.stop();
    });
  });

  test("the lock state is unknown without a locker", async () => {
    expect(await session.screen.lockState()).toBe("unknown");
  });
});

describeWith([...X11_PROGRAMS, "mate-screensaver"], "with a real screen locker", () => {
  test("the lock state follows it", async () => {
    await using session = await openSession();
    const { display, screen } = session;
    const seen: LockState[] = [];
    using held = new DisposableStack();
    held.defer(screen.watchLock((state) => seen.push(state)));
    const env = { DBUS_SYSTEM_BUS_ADDRESS: display.env.DBUS_SESSION_BUS_ADDRESS };
    const locker = display.start(["mate-screensaver", "--no-daemon"], { env });
    await waitFor(
      () => `the locker: ${locker.output()}`,
      async () => (await screen.lockState()) === "unlocked",
    );
    await display.run(["mate-screensaver-command", "--activate"]);
    await waitFor("the report of the lock", () => seen.at(-1) === "locked");
    expect(await screen.lockState()).toBe("locked");
    await locker.stop();
    await waitFor("the report that the locker has gone", () => seen.at(-1) === "unknown");
  });
});

describeWith(X11_PROGRAMS, "an X server that fails", () => {
  test("frozen, it blocks nothing; killed, calls fail; restarted, they work again", async () => {
    // Far above the numbers that other servers choose, so that none takes it in between.
    const number = 1000 + (process.pid % 30_000);
    await using session = await openSession({ number });
    const { display, screen, input } = session;
    process.kill(display.server.pid, "SIGSTOP");
    const stalled = screen.displays().catch((error) => error.code);
    await using held = new AsyncDisposableStack();
    const opening = openX11Session(display.fullEnv, held);
    expect(await Promise.race([stalled, opening, Bun.sleep(100).then(() => "still running")])).toBe("still running");
    process.kill(display.server.pid, "SIGKILL");
    expect([await stalled, await opening]).toEqual(["display_lost", {}]);
    await expect(input.cursor()).rejects.toThrow("Cannot connect to the X server");

    await display.stop();
    const size = { width: 640, height: 480 };
    await using restarted = await startDisplay({ number, size });
    expect(await screen.displays()).toMatchObject([{ bounds: size }]);
    await input.post({ kind: "move", to: { x: 12, y: 34 }, modifiers: [] });
    expect(await restarted.xdotool("getmouselocation")).toStartWith("x:12 y:34 ");
  });

  test("without ffmpeg there is no recording, and without DISPLAY nothing", async () => {
    await using session = await openSession({}, { PATH: "/nonexistent" });
    expect(Object.keys(session.screen)).not.toContain("record");
    expect(await openX11Session({}, new AsyncDisposableStack())).toEqual({});
  });
});
