import { framework } from "../objc/table.ts";

export const IOKit = framework("IOKit", {
  functions: {
    IOCreatePlugInInterfaceForService: [["u32", "id", "id", "ptr", "ptr"], "i32"],
    IOIteratorNext: [["u32"], "u32"],
    IOObjectRelease: [["u32"], "i32"],
    IOPMAssertionDeclareUserActivity: [["id", "u32", "ptr"], "i32"],
    IORegistryEntryCreateCFProperty: [["u32", "id", "id", "u32"], "id"],
    // It consumes the dictionary that IOServiceMatching makes.
    IOServiceGetMatchingServices: [["u32", "id", "ptr"], "i32"],
    IOServiceMatching: [["cstring"], "id"],
  },
  enums: { IOPMUserActiveType: { Local: 0 } },
  numbers: { kIOUSBFindInterfaceDontCare: 0xffff },
  structs: {
    IOUSBDevRequest: {
      size: 24,
      offsets: { bmRequestType: 0, bRequest: 1, wValue: 2, wIndex: 4, wLength: 6, pData: 8, wLenDone: 16 },
    },
  },
  interfaces: {
    IOCFPlugInInterfaceStruct: {
      // Both CPUs pass the 16 bytes of a UUID in two integer registers.
      QueryInterface: [8, [["u64", "u64", "ptr"], "i32"]],
      Release: [24, [[], "u32"]],
    },
    IOUSBDeviceStruct100: {
      CreateInterfaceIterator: [224, [["ptr", "ptr"], "i32"]],
      Release: [24, [[], "u32"]],
    },
    IOUSBInterfaceStruct220: {
      ControlRequest: [192, [["u8", "ptr"], "i32"]],
      FindNextAssociatedDescriptor: [448, [["ptr", "u8"], "ptr"]],
      GetInterfaceNumber: [136, [["ptr"], "i32"]],
      Release: [24, [[], "u32"]],
      USBInterfaceClose: [72, [[], "i32"]],
      USBInterfaceOpen: [64, [[], "i32"]],
    },
  },
});
