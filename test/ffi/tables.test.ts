import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { FRAMEWORKS } from "../../src/ffi/frameworks/all.ts";
import { SRC } from "../support/processes.ts";
import { problemsOf } from "./table-check.ts";

test.each(FRAMEWORKS.map(({ framework, table }) => [framework, table]))(
  "the table of %s agrees with Apple's SDK",
  (_, table) => {
    expect(problemsOf(table)).toEqual([]);
  },
);

test("no table escapes that check", async () => {
  const dir = join(SRC, "ffi/frameworks");
  const modules = await Promise.all(readdirSync(dir).map((file) => import(join(dir, file))));
  const declared = modules.flatMap((module) => Object.values(module)).filter((value) => value.table);
  expect(declared.map(({ framework }) => framework).sort()).toEqual(
    FRAMEWORKS.map(({ framework }) => framework).sort(),
  );
});

test.each([
  ["a misspelt class", { classes: { NSAlrt: {} } }],
  ["a misspelt selector", { classes: { NSAlert: { "-setMessagetext:": [["id"], "void"] } } }],
  ["an instance method declared on the class", { classes: { NSAlert: { "+setMessageText:": [["id"], "void"] } } }],
  ["a wrong argument", { classes: { NSAlert: { "-setMessageText:": [["cstring"], "void"] } } }],
  ["a wrong result", { classes: { NSScreen: { "-backingScaleFactor": [[], "f32"] } } }],
  ["a wrong struct", { classes: { NSScreen: { "-frame": [[], "size"] } } }],
  [
    "a wrong block",
    {
      classes: {
        AVCaptureDevice: { "+requestAccessForMediaType:completionHandler:": [["id", { block: ["id"] }], "void"] },
      },
    },
  ],
  ["a missing argument", { functions: { CGEventPost: [["u32"], "void"] } }],
  ["a variadic function", { functions: { NSLog: [["id"], "void"] } }],
  ["a misspelt constant", { constants: ["NSDefaultRunloopMode"] }],
  ["a wrong number", { numbers: { kVK_Return: 37 } }],
  ["a wrong enum value", { enums: { CGEventType: { LeftMouseDown: 2 } } }],
  ["a wrong offset", { structs: { IOUSBDevRequest: { size: 24, offsets: { wIndex: 2 } } } }],
  ["a wrong slot", { interfaces: { IOUSBDeviceStruct100: { DeviceRequest: [200, [["ptr"], "i32"]] } } }],
])("the check finds %s", (_, table) => {
  expect(problemsOf(table)).toHaveLength(1);
});
