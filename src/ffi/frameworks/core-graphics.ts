import { framework } from "../objc/table.ts";

export const CoreGraphics = framework("CoreGraphics", {
  functions: {
    CGDisplayPixelsHigh: [["u32"], "u64"],
    CGEventCreateKeyboardEvent: [["id", "u16", "bool"], "id"],
    CGEventCreateMouseEvent: [["id", "u32", "point", "u32"], "id"],
    CGEventCreateScrollWheelEvent2: [["id", "u32", "u32", "i32", "i32", "i32"], "id"],
    CGEventKeyboardSetUnicodeString: [["id", "u64", "ptr"], "void"],
    CGEventPost: [["u32", "id"], "void"],
    CGEventSetFlags: [["id", "u64"], "void"],
    CGEventSetIntegerValueField: [["id", "u32", "i64"], "void"],
    CGGetActiveDisplayList: [["u32", "ptr", "ptr"], "i32"],
    CGMainDisplayID: [[], "u32"],
    CGPreflightPostEventAccess: [[], "bool"],
    CGPreflightScreenCaptureAccess: [[], "bool"],
    CGRectMakeWithDictionaryRepresentation: [["id", "ptr"], "bool"],
    CGRequestPostEventAccess: [[], "bool"],
    CGRequestScreenCaptureAccess: [[], "bool"],
    CGSessionCopyCurrentDictionary: [[], "id"],
    CGWindowListCopyWindowInfo: [["u32", "u32"], "id"],
  },
  constants: [
    "kCGWindowBounds",
    "kCGWindowIsOnscreen",
    "kCGWindowLayer",
    "kCGWindowName",
    "kCGWindowNumber",
    "kCGWindowOwnerName",
    "kCGWindowOwnerPID",
  ],
  enums: {
    CGEventField: {
      MouseEventClickState: 1,
    },
    CGEventFlags: {
      Shift: 131072,
      Control: 262144,
      Alternate: 524288,
      Command: 1048576,
      SecondaryFn: 8388608,
    },
    CGEventTapLocation: {
      HID: 0,
    },
    CGEventType: {
      LeftMouseDown: 1,
      LeftMouseUp: 2,
      RightMouseDown: 3,
      RightMouseUp: 4,
      MouseMoved: 5,
      LeftMouseDragged: 6,
      RightMouseDragged: 7,
      OtherMouseDown: 25,
      OtherMouseUp: 26,
      OtherMouseDragged: 27,
    },
    CGMouseButton: {
      Left: 0,
      Right: 1,
      Center: 2,
    },
    CGScrollEventUnit: {
      Line: 1,
    },
    CGWindowListOption: {
      OptionOnScreenOnly: 1,
      ExcludeDesktopElements: 16,
    },
  },
});
