import { describe, expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { macCameras } from "../../../src/desktop/macos/camera/cameras.ts";
import { usbAddressOf } from "../../../src/desktop/macos/camera/uvc-usb.ts";
import { serveCamera } from "../../../src/desktop/macos/media/child.ts";
import { newProduct } from "../../support/product.ts";
import { describeWith } from "../../support/programs.ts";
import { scratchDir } from "../../support/scratch.ts";
import { waitFor } from "../../support/wait.ts";
import { DEVICES, GIMBAL, SimulatedMac, STALL } from "./simulated-camera.ts";

const never = new AbortController().signal;
const [read, snap] = [
  { job: "read", id: GIMBAL },
  { job: "snap", id: GIMBAL, delayMs: 0 },
];
const write = (values) => ({ job: "write", id: GIMBAL, values });
const clip = (dir, includeAudio = true) => ({
  job: "clip",
  id: GIMBAL,
  durationMs: 20,
  includeAudio,
  path: `${dir}/c.mp4`,
});

/** Whatever the replies, nothing may be left held or running. */
async function serve(mac: SimulatedMac, ...requests) {
  const replies = [];
  await serveCamera(
    requests.map((request) => JSON.stringify(request)),
    (line) => replies.push(JSON.parse(line)),
  );
  expect([mac.leaked(), mac.held, mac.streams]).toEqual([[], [], 0]);
  return replies.map(({ result, error }) => error?.message ?? result);
}

describe("the camera child, against a simulated Mac", () => {
  test("lists the default camera first, and once", async () => {
    using mac = new SimulatedMac();
    expect((await serve(mac, { job: "list" }))[0]).toEqual([
      { id: DEVICES[1].id, name: "FaceTime HD", position: "front", deviceType: "BuiltIn" },
      { id: GIMBAL, name: "Gimbal 🦞", position: "unspecified", deviceType: "External" },
    ]);
  });

  test.each([true, false])("a clip with includeAudio %p leaves only the MP4", async (includeAudio) => {
    using mac = new SimulatedMac();
    const dir = scratchDir();
    expect(await serve(mac, clip(dir, includeAudio))).toEqual([{ hasAudio: includeAudio }]);
    expect(readdirSync(dir)).toEqual(["c.mp4"]);
    expect(mac.argumentsOf("AVAssetExportSession -setOutputFileType:")[0][1]).toBe("AVFileTypeMPEG4");
  });

  test("asks for BGRA frames on the main queue, and skips the first", async () => {
    using mac = new SimulatedMac();
    await serve(mac, snap);
    expect(mac.frames).toBe(11);
    expect(mac.argumentsOf("AVCaptureVideoDataOutput -setSampleBufferDelegate:queue:")[0][2]).toBe("_dispatch_main_q");
    expect(mac.argumentsOf("AVCaptureVideoDataOutput -setVideoSettings:")[0][1]).toEqual({
      kCVPixelBufferPixelFormatTypeKey: Buffer.from("BGRA").readUInt32BE(),
    });
  });

  test("reads ranges, writes and reads back through fresh handles, within one stream", async () => {
    using mac = new SimulatedMac();
    const moves = [write({ pan: -3600, tilt: 1800 }), write({ zoom: 40000 }), write({ tilt: 0 })];
    const [before, , , , after] = await serve(mac, read, ...moves, read);
    expect(before).toEqual({
      pan: { current: 3600, min: -36000, max: 36000, step: 3600, default: 0 },
      tilt: { current: -7200, min: -18000, max: 18000, step: 1800, default: 0 },
      zoom: { current: 100, min: 100, max: 40000, step: 1 },
    });
    expect(after).toMatchObject({ pan: { current: -3600 }, tilt: { current: 0 }, zoom: { current: 40000 } });
    expect(mac.packets.slice(0, 2)).toEqual(["a186000d02050100", "a181000d02050800"]);
    expect(mac.packets.filter((packet) => packet.startsWith("21"))).toEqual([
      "2101000d02050800 f0f1ffff08070000",
      "2101000b02050200 409c",
      "2101000d02050800 f0f1ffff00000000",
    ]);
    expect(mac.argumentsOf("IOUSBInterfaceStruct220 USBInterfaceOpen")).toHaveLength(5);
    expect(mac.argumentsOf("AVCaptureSession -startRunning")).toHaveLength(1);
  });

  test.each([
    ["a read-only control", (mac) => mac.controls[13][0x86].fill(1), ["zoom"]],
    ["a control that the terminal lacks", (mac) => mac.descriptors[2].writeUInt16LE(1 << 11, 15), ["pan", "tilt"]],
    ["a descriptor cut short", (mac) => mac.descriptors[2].writeUInt8(15), []],
    ["a range upside down", (mac) => mac.controls[11][0x83].fill(0), ["pan", "tilt"]],
    [
      "the system's hold on the interface",
      (mac) => Object.assign(mac.answers, { "IOUSBInterfaceStruct220 USBInterfaceOpen": 0xe00002c5 | 0 }),
      ["pan", "tilt", "zoom"],
    ],
  ])("copes with %s", async (_, change, axes) => {
    using mac = new SimulatedMac();
    change(mac);
    expect(Object.keys((await serve(mac, read))[0])).toEqual(axes);
  });

  test.each([
    [{ "AVCaptureDevice +deviceWithUniqueID:": null }, snap, "The camera is not connected."],
    [{ "AVCaptureDeviceInput +deviceInputWithDevice:error:": null }, snap, "Cannot open the camera."],
    [{ "AVCaptureSession -canAddOutput:": false }, snap, "cannot deliver video"],
    [{ CVPixelBufferGetPixelFormatType: 1 }, snap, "cannot be read"],
    [
      { "AVAssetExportSession -status": 4, "AVAssetExportSession -error": "Disk full" },
      clip(scratchDir()),
      "Disk full",
    ],
    [{ IORegistryEntryCreateCFProperty: null }, read, "not on the USB bus"],
    [{ "IOUSBInterfaceStruct220 USBInterfaceOpen": STALL }, read, "USB error 0xe000404f"],
    [{ "IOUSBInterfaceStruct220 ControlRequest": 0 }, read, "too few bytes"],
    [{}, { ...write({ zoom: 1 }), id: DEVICES[1].id }, "not a USB camera"],
  ])("with %j it fails clearly", async (answers, request, message) => {
    using mac = new SimulatedMac(answers);
    expect((await serve(mac, request))[0]).toContain(message);
  });

  test.each([
    ["is its own responsible process", { responsibility_get_pid_responsible_for_pid: process.pid }],
    ["cannot tell who is responsible", { responsibility_get_pid_responsible_for_pid: -1 }],
    ["has another program as its parent", { proc_pidpath: (_pid, path) => path.write("/bin/sh") }],
  ])("touches no camera if it %s", async (_, answers) => {
    using mac = new SimulatedMac(answers);
    await expect(serve(mac, snap)).rejects.toMatchObject({ code: "not_the_app" });
    expect(mac.calls.filter(({ name }) => name.startsWith("AV"))).toEqual([]);
  });
});

test("a camera's id gives its place on the bus, with all 64 bits", () => {
  expect(usbAddressOf("0xfa13000005ac8509")).toEqual({ locationID: 0xfa130000, idVendor: 0x5ac, idProduct: 0x8509 });
  expect(usbAddressOf(DEVICES[1].id)).toBeUndefined();
});

test("the child's entry is not in the help, and refuses a caller", async () => {
  await using product = newProduct();
  expect((await product.cli(["--help"])).stdout).not.toContain("-child");
  expect(await product.cli(["camera-child"], { stdin: '{"job":"list"}\n' })).toMatchObject({ exitCode: 3, stdout: "" });
});

function open(options = {}, inputs = []) {
  const env = { PATH: process.env.PATH };
  const context = { env, profile: { home: scratchDir() }, settings: () => ({ "camera.inputs": inputs }) };
  return macCameras(context, {
    argv: [process.execPath, join(import.meta.dir, "fixtures/camera-child.ts")],
    ...options,
  });
}

const gimbal = { id: GIMBAL, name: "Gimbal", position: "unspecified", deviceType: "External" };

describe("the Mac's cameras, through a real child", () => {
  test("makes a clip, and keeps one child for a move and its read-back", async () => {
    const cameras = open({ lingerMs: 500 });
    const path = join(scratchDir(), "c.mp4");
    expect(await cameras.clip({ camera: gimbal, durationMs: 10, includeAudio: true, path }, never)).toEqual({
      hasAudio: true,
    });
    expect(readFileSync(path, "utf8")).toBe("mp4");
    await cameras.ptz.write(gimbal, { zoom: 250 }, never);
    // The simulated camera lives in the child, so a new child would have forgotten.
    expect((await cameras.ptz.read(gimbal, never)).zoom.current).toBe(250);
    await expect(cameras.ptz.read({ ...gimbal, id: "0x1000000000" }, never)).rejects.toThrow("not connected");
  });

  test("an idle stream ends", async () => {
    const file = join(scratchDir(), "ended");
    const script = `trap 'echo > ${file}; exit' TERM; read request; echo '{"result":{}}'; sleep 60 & wait`;
    expect(await open({ argv: ["sh", "-c", script], lingerMs: 1 }).ptz.read(gimbal, never)).toEqual({});
    await waitFor("the child's end", () => Bun.file(file).exists());
  });

  test("a crash, a hang and a cancellation are three errors", async () => {
    const crash = "echo 'Terminating app due to uncaught exception X' >&2; echo stack >&2; kill -KILL $$";
    await expect(open({ argv: ["sh", "-c", crash] }).list(never)).rejects.toThrow(/SIGKILL.*uncaught exception X$/);
    await expect(open({ argv: ["sleep", "60"], patienceMs: 20 }).list(never)).rejects.toThrow("within 20 ms");
    const caller = new AbortController();
    const pending = open({ argv: ["sleep", "60"] }).snap(gimbal, 0, caller.signal);
    caller.abort(new Error("Never mind"));
    await expect(pending).rejects.toThrow("Never mind");
  });
});

describeWith(["ffmpeg"], "pictures", () => {
  test("a still is lit, upright and in its colours", async () => {
    const png = await new Bun.Image(await open().snap(gimbal, 0, never)).png().bytes();
    const rgb = await Bun.$`ffmpeg -v error -i - -f rawvideo -pix_fmt rgb24 - < ${png}`.bytes();
    expect(rgb.toHex()).toBe("ff0000".repeat(128) + "0000ff".repeat(128));
  });

  test("camera.inputs come first, and are read by ffmpeg", async () => {
    const cameras = open({}, [{ name: "bars", format: "lavfi", input: "testsrc=size=64x48" }]);
    const [first, ...others] = await cameras.list(never);
    expect([first.id, others.at(-1).id]).toEqual(["bars", GIMBAL]);
    expect(await new Bun.Image(await cameras.snap(first, 0, never)).metadata()).toMatchObject({ width: 64 });
    expect(await cameras.ptz.read(first, never)).toEqual({});
  });
});
