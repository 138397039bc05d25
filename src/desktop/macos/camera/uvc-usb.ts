// Reaches a camera's video control interface through IOKit's USB plug-ins.
import { Failure } from "../../../base/failure.ts";
import { CoreFoundation } from "../../../ffi/frameworks/core-foundation.ts";
import { Foundation } from "../../../ffi/frameworks/foundation.ts";
import { IOKit } from "../../../ffi/frameworks/iokit.ts";
import { addressOf } from "../../../ffi/objc/abi.ts";
import { bytesAt, nsString, pooled, withPool } from "../../../ffi/objc/objects.ts";
import { type Id, NIL } from "../../../ffi/objc/types.ts";
import type { Setup, VideoControl } from "./uvc.ts";

const { IOCFPlugInInterfaceStruct: PlugIn, IOUSBDeviceStruct100: Device, IOUSBInterfaceStruct220: Interface } = IOKit;

// Macros of IOCFPlugIn.h, IOUSBLib.h and IOReturn.h, so no library exports them.
const PLUG_IN = "C244E858-109C-11D4-91D4-0050E4C6426F";
const DEVICE = { client: "9DC7B780-9EC0-11D4-A54F-000A27052861", table: "5C8187D0-9EF3-11D4-8B45-000A27052861" };
const INTERFACE = { client: "2D9786C6-9EF3-11D4-AD51-000A27052861", table: "770DE60C-2FE8-11D8-A582-000393DCB1D0" };
const EXCLUSIVE_ACCESS = 0xe00002c5 | 0;

const DEFAULT_MAIN_PORT = 0;
const CONTROL_PIPE = 0;
const VIDEO_CLASS = 0x0e;
const CONTROL_SUBCLASS = 1;
const CLASS_SPECIFIC_DESCRIPTOR = 0x24;

/** By their names in the I/O registry. */
export type UsbAddress = Record<"locationID" | "idVendor" | "idProduct", number>;

/** AVFoundation names a USB camera by these three numbers in one. */
export function usbAddressOf(cameraId: string): UsbAddress | undefined {
  const digits = /^(?:0x)?([0-9a-f]{9,16})$/i.exec(cameraId)?.[1];
  if (!digits) return undefined;
  const part = (from: number, to?: number): number => Number.parseInt(digits.slice(from, to), 16);
  return { locationID: part(0, -8), idVendor: part(-8, -4), idProduct: part(-4) };
}

function check(status: number, what: string): void {
  if (status !== 0) throw new Failure("usb_failed", `Cannot ${what}: USB error 0x${(status >>> 0).toString(16)}.`);
}

/** What the iterator that `start` makes yields. All of it is released with `held`. */
function services(held: DisposableStack, start: (iterator: Uint32Array) => number): number[] {
  const made = new Uint32Array(1);
  check(start(made), "look for the camera");
  const [iterator = 0] = made;
  if (iterator === 0) return [];
  held.adopt(iterator, IOKit.IOObjectRelease);
  const found: number[] = [];
  for (let next = IOKit.IOIteratorNext(iterator); next !== 0; next = IOKit.IOIteratorNext(iterator))
    found.push(held.adopt(next, IOKit.IOObjectRelease));
  return found;
}

function isAt(service: number, address: UsbAddress): boolean {
  return Object.entries(address).every(([key, wanted]) => {
    const value = pooled(IOKit.IORegistryEntryCreateCFProperty(service, nsString(key), NIL, 0));
    // The registry's 32-bit numbers arrive signed.
    return value !== NIL && Foundation.NSNumber["-doubleValue"](value) >>> 0 === wanted;
  });
}

function functionTable(service: number, { client, table }: typeof DEVICE): bigint {
  const uuid = (text: string): Id => pooled(CoreFoundation.CFUUIDCreateFromString(NIL, nsString(text)));
  const [made, score] = [new BigUint64Array(1), new Int32Array(1)];
  check(IOKit.IOCreatePlugInInterfaceForService(service, uuid(client), uuid(PLUG_IN), made, score), "reach the camera");
  const [plugIn = 0n] = made;
  const bytes = Buffer.from(table.replaceAll("-", ""), "hex");
  const status = PlugIn.QueryInterface(plugIn, bytes.readBigUInt64LE(0), bytes.readBigUInt64LE(8), made);
  PlugIn.Release(plugIn);
  check(status, "reach the camera");
  return made[0] as bigint;
}

function descriptorsOf(video: bigint): Buffer[] {
  const after = (at: bigint): bigint => Interface.FindNextAssociatedDescriptor(video, at, CLASS_SPECIFIC_DESCRIPTOR);
  const found: Buffer[] = [];
  for (let at = after(0n); at !== 0n; at = after(at)) found.push(Buffer.from(bytesAt(at, bytesAt(at, 1)[0] as number)));
  return found;
}

function transfer(video: bigint, setup: Setup, data: Buffer): void {
  const { size, offsets } = IOKit.IOUSBDevRequest;
  // One buffer of its own for both: the collector may move a small array's bytes, or free ones known only by address.
  const request = Buffer.from(new ArrayBuffer(size + data.length));
  const payload = request.subarray(size);
  payload.set(data);
  request.writeUInt8(setup.bmRequestType, offsets.bmRequestType);
  request.writeUInt8(setup.bRequest, offsets.bRequest);
  request.writeUInt16LE(setup.wValue, offsets.wValue);
  request.writeUInt16LE(setup.wIndex, offsets.wIndex);
  request.writeUInt16LE(data.length, offsets.wLength);
  request.writeBigUInt64LE(addressOf(payload), offsets.pData);
  check(Interface.ControlRequest(video, CONTROL_PIPE, request), "use the camera's control");
  if (request.readUInt32LE(offsets.wLenDone) !== data.length)
    throw new Failure("usb_failed", "The camera's control transferred too few bytes.");
  data.set(payload);
}

function open(address: UsbAddress, held: DisposableStack): VideoControl {
  const service = ["IOUSBHostDevice", "IOUSBDevice"]
    .values()
    .flatMap((kind) =>
      services(held, (into) =>
        IOKit.IOServiceGetMatchingServices(DEFAULT_MAIN_PORT, IOKit.IOServiceMatching(kind), into),
      ),
    )
    .find((candidate) => isAt(candidate, address));
  if (!service) throw new Failure("camera_gone", "The camera is not on the USB bus.");
  const device = held.adopt(functionTable(service, DEVICE), Device.Release);
  const any = IOKit.kIOUSBFindInterfaceDontCare;
  const wanted = Uint16Array.of(VIDEO_CLASS, CONTROL_SUBCLASS, any, any);
  const [control] = services(held, (into) => Device.CreateInterfaceIterator(device, wanted, into));
  if (!control) throw new Failure("camera_failed", "The camera has no USB video controls.");
  const video = held.adopt(functionTable(control, INTERFACE), Interface.Release);
  // The system's camera driver usually has the interface, whose control pipe serves us all the same.
  const opened = Interface.USBInterfaceOpen(video);
  if (opened === 0) held.adopt(video, Interface.USBInterfaceClose);
  else if (opened !== EXCLUSIVE_ACCESS) check(opened, "open the camera's controls");
  const number = Buffer.alloc(1);
  check(Interface.GetInterfaceNumber(video, number), "open the camera's controls");
  return {
    number: number.readUInt8(),
    descriptors: descriptorsOf(video),
    transfer: (setup, data) => transfer(video, setup, data),
  };
}

/** Opens the interface afresh, and closes it after `use`. */
export function withVideoControl(address: UsbAddress, use: (control: VideoControl) => unknown): unknown {
  return withPool(() => {
    using held = new DisposableStack();
    return use(open(address, held));
  });
}
