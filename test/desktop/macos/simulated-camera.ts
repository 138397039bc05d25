// Stands in for AVFoundation and for a USB camera behind IOKit, as the recorder's answers.
import { realpathSync, writeFileSync } from "node:fs";
import { addressOf } from "../../../src/ffi/objc/abi.ts";
import { Recorder } from "./recorder.ts";

export const GIMBAL = "0x8014000046d085e";
export const DEVICES = [
  { id: GIMBAL, name: "Gimbal 🦞", position: 0, type: "External" },
  { id: "3F45E80A-0176", name: "FaceTime HD", position: 2, type: "BuiltIn" },
];
export const STALL = 0xe000404f | 0;
const BGRA = 0x42475241;
const [PLUG_IN, DEVICE, VIDEO] = [101n, 102n, 103n];

const int32s = (...values) => Buffer.from(Int32Array.from(values).buffer);
const uint16 = (value) => Buffer.from(Uint16Array.of(value).buffer);
const hex = (text) => Buffer.from(text.replaceAll(" ", ""), "hex");

/** 16 pixels square with padded rows: red above, blue below. While warming up, black. */
function frame(isLit: boolean) {
  const rows = Buffer.alloc(80 * 16);
  for (let y = 0; isLit && y < 16; y++) rows.fill(hex(y < 8 ? "0000ffff" : "ff0000ff"), y * 80, y * 80 + 64);
  return { rows };
}

export class SimulatedMac extends Recorder {
  /** By selector, then by request. */
  controls = {
    13: {
      ...{ 129: int32s(3600, -7200), 130: int32s(-36000, -18000), 131: int32s(36000, 18000) },
      ...{ 132: int32s(3600, 1800), 134: Buffer.of(3), 135: int32s(0, 0) },
    },
    11: { 129: uint16(100), 130: uint16(100), 131: uint16(40000), 132: uint16(1), 134: Buffer.of(3) },
  };
  descriptors = [
    hex("0d 24 01 0001 4d00 80c3c901 01 01"),
    hex("12 24 02 09 0202 00 00 0000 0000 0000 03 ffff00"),
    hex("12 24 02 05 0102 00 00 0000 0000 0000 03 000a00"),
  ];
  /** Each control request's setup, and the data of a write. */
  readonly packets: string[] = [];
  /** IOKit's objects, interfaces and locks that are not yet given back. */
  readonly held: unknown[] = [];
  streams = 0;
  frames = 0;
  private readonly iterators = new Map<number, number[]>();
  private readonly pending: (() => void)[] = [];

  constructor(answers = {}) {
    super();
    Object.assign(this.answers, this.process(), this.capture(), this.usb(), answers);
  }

  private process() {
    return {
      proc_pidpath: (_pid, path) => path.write(realpathSync(process.execPath)),
      responsibility_get_pid_responsible_for_pid: process.ppid,
    };
  }

  private capture() {
    let [hasMicrophone, destination] = [false, ""];
    const tell = (selector, ...args) => this.implemented.get(`-captureOutput:${selector}`)?.(0n, ...args);
    return {
      CFRunLoopRunInMode: () => {
        this.pending.shift()?.();
        if (this.streams) tell("didOutputSampleBuffer:fromConnection:", this.wrap(frame(++this.frames > 5)), 0n);
      },
      "AVCaptureDeviceDiscoverySession -devices": DEVICES,
      "AVCaptureDevice +defaultDeviceWithMediaType:": (type) => (type === "AVMediaTypeVideo" ? DEVICES[1] : "mic"),
      "AVCaptureDevice +deviceWithUniqueID:": (id) => DEVICES.find((device) => device.id === id),
      "AVCaptureDevice -uniqueID": ({ id }) => id,
      "AVCaptureDevice -localizedName": ({ name }) => name,
      "AVCaptureDevice -position": ({ position }) => position,
      "AVCaptureDevice -deviceType": ({ type }) => type,
      "AVCaptureDeviceInput +deviceInputWithDevice:error:": (device) => device,
      "AVCaptureSession -canAddInput:": true,
      "AVCaptureSession -canAddOutput:": true,
      "AVCaptureSession -addInput:": (_session, input) => {
        hasMicrophone = input === "mic";
      },
      "AVCaptureSession -startRunning": () => void this.streams++,
      "AVCaptureSession -stopRunning": () => void this.streams--,
      "AVCaptureSession -isRunning": () => this.streams > 0,
      CMSampleBufferGetImageBuffer: (sample) => sample,
      CVPixelBufferGetPixelFormatType: BGRA,
      CVPixelBufferLockBaseAddress: () => void this.hold("lock"),
      CVPixelBufferUnlockBaseAddress: () => this.giveBack("lock"),
      CVPixelBufferGetWidth: 16,
      CVPixelBufferGetHeight: 16,
      CVPixelBufferGetBytesPerRow: 80,
      CVPixelBufferGetBaseAddress: ({ rows }) => this.wrap(rows),
      "NSURL +fileURLWithPath:isDirectory:": (path) => path,
      "NSError -localizedDescription": (error) => error,
      "AVCaptureMovieFileOutput -startRecordingToOutputFileURL:recordingDelegate:": (_output, path) => {
        writeFileSync(path, "movie");
        this.pending.push(() => tell("didStartRecordingToOutputFileAtURL:fromConnections:", 0n, 0n));
      },
      "AVCaptureMovieFileOutput -stopRecording": () =>
        void this.pending.push(() => tell("didFinishRecordingToOutputFileAtURL:fromConnections:error:", 0n, 0n, 0n)),
      "AVURLAsset -tracksWithMediaType:": () => (hasMicrophone ? ["sound"] : []),
      "AVAssetExportSession -setOutputURL:": (_session, path) => {
        destination = path;
      },
      "AVAssetExportSession -exportAsynchronouslyWithCompletionHandler:": (_session, done) =>
        void this.pending.push(() => writeFileSync(destination, "mp4"), done),
      "AVAssetExportSession -status": 3,
    };
  }

  private usb() {
    const registry = {
      11: { locationID: 0x0a100000, idVendor: 0x046d, idProduct: 0x085e },
      12: { locationID: 0x08014000, idVendor: 0x046d, idProduct: 0x085e },
    };
    const iterate = (into, services) => {
      into[0] = this.hold(1000 + this.iterators.size);
      this.iterators.set(into[0], services);
    };
    const tables = { "5c8187d09ef311d48b45000a27052861": DEVICE, "770de60c2fe811d8a582000393dcb1d0": VIDEO };
    const release = (self) => this.giveBack(self);
    return {
      IOServiceMatching: (kind) => kind,
      IOServiceGetMatchingServices: (_port, kind, into) => iterate(into, kind === "IOUSBHostDevice" ? [11, 12] : []),
      IOIteratorNext: (iterator) => {
        const next = this.iterators.get(iterator).shift();
        return next && this.hold(next);
      },
      IOObjectRelease: release,
      IORegistryEntryCreateCFProperty: (service, key) => registry[service][key],
      CFUUIDCreateFromString: (_allocator, text) => text,
      IOCreatePlugInInterfaceForService: (service, client, _plugIn, into) => {
        if (!client.startsWith({ 12: "9DC7B780", 21: "2D9786C6" }[service])) return STALL;
        into[0] = this.hold(PLUG_IN);
      },
      "IOCFPlugInInterfaceStruct QueryInterface": (_self, low, high, into) => {
        into[0] = this.hold(tables[Buffer.from(BigUint64Array.of(low, high).buffer).toString("hex")]);
      },
      "IOCFPlugInInterfaceStruct Release": release,
      "IOUSBDeviceStruct100 Release": release,
      "IOUSBInterfaceStruct220 Release": release,
      "IOUSBDeviceStruct100 CreateInterfaceIterator": (_self, wanted, into) =>
        iterate(into, wanted.join() === "14,1,65535,65535" ? [21] : []),
      "IOUSBInterfaceStruct220 USBInterfaceOpen": () => void this.hold("open"),
      "IOUSBInterfaceStruct220 USBInterfaceClose": () => this.giveBack("open"),
      "IOUSBInterfaceStruct220 GetInterfaceNumber": (_self, into) => void into.fill(2),
      "IOUSBInterfaceStruct220 FindNextAssociatedDescriptor": (_self, current) =>
        this.wrap(this.descriptors[this.descriptors.indexOf(current) + 1]),
      "IOUSBInterfaceStruct220 ControlRequest": (_self, _pipe, request) => this.control(request),
    };
  }

  private control(request: Buffer): number {
    const from = Number(request.readBigUInt64LE(8) - addressOf(request));
    const data = request.subarray(from, from + request.readUInt16LE(6));
    const [isWrite, control] = [request[0] === 0x21 && request[1] === 1, this.controls[request[3]]];
    this.packets.push(`${request.toString("hex", 0, 8)} ${isWrite ? data.toString("hex") : ""}`.trim());
    const value = control?.[isWrite ? 0x81 : request[1]];
    if (!value || this.streams === 0 || request.readUInt16LE(4) !== 0x0502) return STALL;
    request.writeUInt32LE(isWrite ? data.copy(value) : value.copy(data), 16);
    return 0;
  }

  private hold(thing) {
    this.held.push(thing);
    return thing;
  }

  private giveBack(thing): undefined {
    if (!this.held.includes(thing)) throw new Error(`${thing} is not held.`);
    this.held.splice(this.held.indexOf(thing), 1);
  }
}
