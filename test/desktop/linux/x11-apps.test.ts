import { afterAll, beforeAll, expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { childrenOf, isRunning } from "../../support/processes.ts";
import { describeWith } from "../../support/programs.ts";
import { waitFor } from "../../support/wait.ts";
import { colouredWindow, NEVER, openSession, X11_PROGRAMS } from "./x11-support.ts";

describeWith(X11_PROGRAMS, "X11 apps", () => {
  let session: Awaited<ReturnType<typeof openSession>>;
  beforeAll(async () => {
    session = await openSession({}, { XDG_DATA_DIRS: "/nonexistent" });
  });
  afterAll(() => session[Symbol.asyncDispose]());

  const front = async () => (await session.apps.windows())[0];
  const install = (id: string, lines: string[]) =>
    Bun.write(
      join(session.display.dir, `.local/share/applications/${id}.desktop`),
      ["[Desktop Entry]", "Type=Application", ...lines, ""].join("\r\n"),
    );

  test("lists, raises, restores and quits windows, by their true owner", async () => {
    const { display, apps } = session;
    const first = await colouredWindow(display, "first", "red", "200x100+50+60");
    const second = await colouredWindow(display, "second", "blue", "300x150+100+90");
    await display.focus(second.id);
    // As a sandboxed program does, it claims a pid that is another process's here.
    const claim = ["-f", "_NET_WM_PID", "32c", "-set", "_NET_WM_PID", `${second.program.pid}`];
    await display.run(["xprop", "-id", `${first.id}`, ...claim]);
    const shown = { appName: "Xmessage", onScreen: true, minimized: false };
    expect(await apps.windows()).toEqual([
      { ...shown, id: second.id, pid: second.program.pid, title: "second", bounds: second.bounds, focused: true },
      { ...shown, id: first.id, pid: first.program.pid, title: "first", bounds: first.bounds, focused: false },
    ]);

    await display.xdotool("windowminimize", first.id);
    await waitFor("it to hide", async () => (await apps.list()).find(({ pid }) => pid === first.program.pid)?.hidden);
    await apps.activate(first.program.pid);
    await waitFor("it to return", async () => (await front()).id === first.id && (await front()).focused);

    await display.xdotool("set_desktop_for_window", second.id, 1);
    await apps.raise(await waitFor("it to leave", async () => (await apps.windows()).find((w) => !w.onScreen)));
    await waitFor("its workspace", async () => (await display.xdotool("get_desktop")) === "1");

    await apps.quit(first.program.pid, false);
    expect((await first.program.exited).signal).toBeNull();
    await apps.quit(second.program.pid, true);
    expect((await second.program.exited).signal).toBe("SIGKILL");
  });

  test("never ends a process that has no window", async () => {
    const { pid } = session.display.start(["sleep", "60"]);
    await expect(session.apps.quit(pid, true)).rejects.toMatchObject({ code: "app_not_found" });
    expect(isRunning(pid)).toBe(true);
  });

  test.each(["org.example.Notes", " my NOTES ", "Notizen"])("launches %p apart from us", async (name) => {
    await install("org.example.Notes", ["Name=My Notes", "Name[de]=Notizen", "Exec=xmessage -title notes hello %U"]);
    await session.apps.launch(name, NEVER);
    const { pid } = await waitFor("it", async () => (await session.apps.windows()).find((w) => w.title === "notes"));
    expect(childrenOf(process.pid).map((child) => child.pid)).not.toContain(pid);
    const variables = readFileSync(`/proc/${pid}/environ`, "utf8").split("\0");
    expect(variables).toContain(`HOME=${session.display.dir}`);
    expect(variables).not.toContain(`NODE_ENV=${process.env.NODE_ENV}`);
    await session.apps.quit(pid, true);
    await waitFor("it to go", async () => (await session.apps.windows()).length === 0);
  });

  test("launches no path, command line, hidden entry or ambiguous name", async () => {
    const mark = join(session.display.dir, "ran");
    await install("../outside", ["Name=Outside", `Exec=touch ${mark}`]);
    await install("helper", ["Name=Helper", "NoDisplay=true", `Exec=touch ${mark}`]);
    for (const id of ["twin-a", "twin-b"]) await install(id, ["Name=Twin", `Exec=touch ${mark}`]);
    const outside = join(session.display.dir, ".local/share/outside.desktop");
    for (const name of [outside, "../outside", `touch ${mark}`, "xmessage", "Helper", "Twin", ""])
      await expect(session.apps.launch(name, NEVER)).rejects.toMatchObject({ code: "app_not_found" });
    expect(existsSync(mark)).toBe(false);
  });
});
