// There is no camera here: ffmpeg generates the pictures, and a script stands in for v4l2-ctl and its device.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type AppNode, startAppNode } from "../support/app-node.ts";
import { DISPLAY_PROGRAMS, startDisplay, type TestDisplay } from "../support/display.ts";
import { nodeErrorOf } from "../support/harness/upstream/operator.ts";
import { childrenOf } from "../support/processes.ts";
import { describeWith } from "../support/programs.ts";
import { scratchDir } from "../support/scratch.ts";
import { waitFor } from "../support/wait.ts";

/** Keeps each control in a file. A file named "stuck" jams the zoom. */
const V4L2_CTL = `#!/bin/sh
cd "$(dirname "$0")"
case $2 in
--list-ctrls) cat <<END
Camera Controls

                   pan_absolute 0x009a0908 (int)    : min=-36000 max=36000 step=3600 default=0 value=$(cat pan_absolute)
                  tilt_absolute 0x009a0909 (int)    : min=-36000 max=36000 step=3600 default=0 value=0 flags=read-only
                  zoom_absolute 0x009a090d (int)    : min=100 max=500 step=1 default=100 value=$(cat zoom_absolute)
END
;;
--set-ctrl=zoom*) [ -e stuck ] || echo "\${2##*=}" >zoom_absolute ;;
--set-ctrl=pan*) echo "\${2##*=}" >pan_absolute ;;
*) exit 1 ;;
esac
`;
const PASSWORD = "hunter2secret";

describeWith([...DISPLAY_PROGRAMS, "ffprobe", "dunst", "notify-send", "ps"], "notifications and cameras", () => {
  let display: TestDisplay;
  let node: AppNode;
  let server: Bun.Server<undefined>;
  let bin: string;
  let argvWhileServing = "";

  const ffmpegs = () => childrenOf(node.app.pid).filter(({ command }) => command.includes("ffmpeg"));
  const refusal = (command: string, params: unknown) =>
    node.invoke(command, params).then(
      () => "accepted",
      (error) => `${nodeErrorOf(error)?.code} ${nodeErrorOf(error)?.message ?? error}`,
    );
  async function probe(base64: string) {
    const path = join(bin, crypto.randomUUID());
    writeFileSync(path, Buffer.from(base64, "base64"));
    return JSON.parse(await display.run(["ffprobe", "-show_format", "-show_streams", "-of", "json", path]));
  }
  function notification(summary: string) {
    return waitFor(`the notification ${summary}`, async () => {
      await display.run(["dunstctl", "close-all"]);
      const [history] = JSON.parse(await display.run(["dunstctl", "history"])).data;
      return history.find((entry: { summary: { data: string } }) => entry.summary.data === summary);
    });
  }

  beforeAll(async () => {
    [bin, display] = [scratchDir(), await startDisplay()];
    display.start(["dunst"]);
    writeFileSync(join(bin, "v4l2-ctl"), V4L2_CTL, { mode: 0o755 });
    writeFileSync(join(bin, "pan_absolute"), "0");
    writeFileSync(join(bin, "zoom_absolute"), "100");
    const generate = (...args: string[]) => display.run(["ffmpeg", "-f", "lavfi", "-i", ...args]);
    await generate("testsrc2=s=320x240:d=1[out0];sine=d=1[out1]", join(bin, "live.ts"));
    await generate("testsrc=s=201x101", "-frames:v", "1", join(bin, "still.png"));
    server = Bun.serve({
      hostname: "127.0.0.1",
      port: 0,
      fetch({ headers, url }) {
        argvWhileServing += JSON.stringify(ffmpegs());
        if (headers.get("authorization") !== `Basic ${btoa(`me:${PASSWORD}`)}`)
          return new Response("", { status: 401, headers: { "www-authenticate": 'Basic realm="door"' } });
        return url.endsWith("live.ts")
          ? new Response(Bun.file(join(bin, "live.ts")))
          : new Response("", { status: 404 });
      },
    });
    const door = `http://me:${PASSWORD}@127.0.0.1:${server.port}`;
    const inputs = [
      { name: "Test", input: "testsrc2=s=1920x1080:r=5", format: "lavfi" },
      { name: "Door", input: `${door}/live.ts` },
      `${door}/gone`,
      { name: "Still", input: join(bin, "still.png") },
      { name: "Slow", input: "testsrc2=s=64x64,realtime", format: "lavfi" },
      { name: "Noise", input: "color=s=2400x2400:r=1,format=yuv444p,noise=alls=100:allf=u", format: "lavfi" },
      { name: "Gimbal", input: join(bin, "video0"), format: "v4l2" },
    ];
    const env = { ...display.env, PATH: `${bin}:/usr/bin:/bin` };
    node = await startAppNode({ env, settings: { "camera.enabled": true, "camera.inputs": inputs } });
  });
  afterAll(async () => {
    await node?.stop();
    await Promise.all([display?.stop(), server?.stop(true)]);
  });

  test("a notification's text stays text", async () => {
    await node.invoke("system.notify", { title: " --help é ", body: "<b>a</b> & C:\\new\n\u202eend" });
    const { body, appname } = await notification("--help é");
    expect(body.data).toBe("&lt;b&gt;a&lt;/b&gt; &amp; C:\\new\n\\u{202e}end");
    expect(appname.data).toBe("OpenClaw");
  });

  test("upstream's CLI accepts a notification, a photo and a clip", async () => {
    const cli = async (...args: string[]) => {
      const finished = await node.gateway.cli(["nodes", ...args, "--node", node.nodeId, "--json"]);
      expect(finished).toMatchObject({ exitCode: 0 });
      return JSON.parse(finished.stdout);
    };
    const [, snap, clip] = await Promise.all([
      cli("notify", "--title", "From the CLI", "--body", "Hello"),
      cli("camera", "snap", "--facing", "front"),
      cli("camera", "clip", "--device-id", "Door", "--duration", "500"),
    ]);
    expect((await notification("From the CLI")).body.data).toBe("Hello");
    const photo = await new Bun.Image(readFileSync(snap.files[0].path)).metadata();
    expect(photo).toMatchObject({ format: "jpeg", width: 1600, height: 900 });
    const { streams, format } = await probe(readFileSync(clip.file.path, "base64"));
    expect(streams).toMatchObject([{ codec_name: "h264" }, { codec_name: "aac" }]);
    expect(Number(format.duration)).toBeWithin(0.45, 0.65);
    expect(clip.file.hasAudio).toBe(true);
  });

  test("a photo is never enlarged, and shrinks until a model can take it", async () => {
    const still = await node.invoke("camera.snap", { deviceId: "Still", format: "jpeg", maxWidth: -1, quality: 9 });
    expect(still).toMatchObject({ format: "jpeg", width: 201, height: 101 });
    const params = { deviceId: "Noise", maxWidth: 5000, quality: 1, delayMs: 0 };
    const noise = await node.invoke<{ base64: string; width: number }>("camera.snap", params);
    expect(noise.base64.length).toBeLessThan(5_000_000);
    expect(noise.width).toBeWithin(1000, 2400);
  });

  test("a clip's length is clamped, and a silent camera says so", async () => {
    const clip = await node.invoke<{ base64: string }>("camera.clip", { deviceId: "Still", durationMs: 1 });
    expect(clip).toMatchObject({ format: "mp4", durationMs: 250, hasAudio: false });
    expect(Number((await probe(clip.base64)).format.duration)).toBeWithin(0.2, 0.3);
  });

  test("a camera's password reaches no argv, reply or log", async () => {
    const { devices } = await node.invoke<{ devices: { id: string }[] }>("camera.list");
    expect(devices[2]?.id).toBe(`127.0.0.1:${server.port}`);
    const failure = await refusal("camera.snap", { deviceId: devices[2]?.id });
    expect(failure).toMatch(/^UNAVAILABLE CAMERA_UNAVAILABLE: .*404/);
    expect(argvWhileServing).toContain("ffmpeg");
    expect(JSON.stringify([devices, failure, argvWhileServing, node.app.output()])).not.toContain(PASSWORD);
  });

  test("a call that the Gateway gives up leaves no child and no file", async () => {
    const temporary = join(node.product.profile.hostDir, "captures");
    mkdirSync(temporary, { recursive: true });
    const before = readdirSync(temporary);
    const call = node
      .invoke("camera.clip", { deviceId: "Slow", durationMs: 60_000 }, { timeoutMs: 1500 })
      .catch(String);
    await waitFor("the recording", () => ffmpegs().length > 0 && readdirSync(temporary).length > before.length);
    expect(await call).toMatch(/time/i);
    await waitFor("the clean-up", () => ffmpegs().length === 0 && readdirSync(temporary).length === before.length);
  });

  test("pan and zoom snap to the device's steps, and a jam is reported", async () => {
    const deviceId = "Gimbal";
    const control = (params: object) => node.invoke("camera.ptz.control", { deviceId, ...params });
    const common = { current: 0, default: 0, canSet: true, canMove: true };
    expect(await node.invoke<object>("camera.ptz.status", { deviceId })).toEqual({
      deviceId,
      canHome: true,
      axes: {
        pan: { ...common, min: -10, max: 10, step: 1, unit: "degrees" },
        zoom: { ...common, min: 0, max: 100, step: 0.25, unit: "percent" },
      },
    });
    expect(await control({ operation: "set", target: { panDegrees: 2.4, zoomPercent: 50 } })).toEqual({
      deviceId,
      operation: "set",
      state: { panDegrees: 2, zoomPercent: 50 },
      adjusted: ["panDegrees"],
    });
    await Promise.all([1, 2].map((panDegrees) => control({ operation: "move", delta: { panDegrees } })));
    expect(readFileSync(join(bin, "pan_absolute"), "utf8")).toBe("18000\n");
    expect(await control({ operation: "move", delta: { zoomPercent: 900 } })).toMatchObject({
      state: { zoomPercent: 100 },
      adjusted: ["zoomPercent"],
    });
    writeFileSync(join(bin, "stuck"), "");
    expect(await refusal("camera.ptz.control", { deviceId, operation: "home" })).toStartWith(
      'UNAVAILABLE CAMERA_PTZ_PARTIAL: applied=panTilt,zoom; state={"panDegrees":0,"zoomPercent":100}; failure=zoom',
    );
  });

  const INVALID = "INVALID_REQUEST INVALID_REQUEST: ";
  const gimbal = { deviceId: "Gimbal", operation: "set" };
  test.each([
    ["system.notify", { title: " ", body: "" }, `${INVALID}empty`],
    ["system.notify", { title: 1, body: "x" }, `${INVALID}title`],
    ["camera.snap", { maxWidth: "wide" }, `${INVALID}maxWidth`],
    ["camera.clip", { format: "avi" }, `${INVALID}format`],
    ["camera.snap", { deviceId: "Attic" }, "UNAVAILABLE CAMERA_DEVICE_NOT_FOUND: "],
    ["camera.snap", { deviceId: "Gimbal" }, "UNAVAILABLE CAMERA_UNAVAILABLE: Gimbal"],
    ["camera.ptz.status", { deviceId: "Test" }, "UNAVAILABLE CAMERA_PTZ_UNSUPPORTED: "],
    ["camera.ptz.control", { ...gimbal, target: {} }, `${INVALID}target needs`],
    ["camera.ptz.control", { ...gimbal, delta: { panDegrees: 1 } }, `${INVALID}only "move"`],
    [
      "camera.ptz.control",
      { ...gimbal, target: { tiltDegrees: 1 } },
      "INVALID_REQUEST CAMERA_PTZ_AXIS_UNSUPPORTED: tilt",
    ],
  ])("%s refuses %j", async (command, params, expected) => {
    expect(await refusal(command, params)).toStartWith(expected);
  });

  test("camera.inputs forgives a lone entry, shows an example, and camera.enabled withdraws the commands", async () => {
    const set = (key: string, value: string) => node.product.cli(["settings", "set", key, value, "--json"]);
    expect(JSON.parse((await set("camera.inputs", "/dev/video7")).stdout).value).toEqual(["/dev/video7"]);
    expect(JSON.parse((await set("camera.inputs", "{input: 'A.png'}")).stdout).value).toEqual([{ input: "A.png" }]);
    for (const slip of ["[{url: 'x'}]", "[{input: 'x'"]) {
      expect(await set("camera.inputs", slip)).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("lavfi") });
    }
    await set("camera.enabled", "false");
    const { commands } = await node.paired((names) => !names.includes("camera.snap"));
    expect(commands.filter((name) => name.startsWith("camera."))).toEqual([]);
  });
});
