import { expect, test } from "bun:test";
import { join } from "node:path";
import { VERSION } from "../../src/base/version.ts";
import { isolated } from "../../src/diagnose/selftest/isolate.ts";
import { ObjC } from "../../src/ffi/frameworks/objc.ts";
import { encodingFits } from "../../src/ffi/objc/verify.ts";
import { GNUSTEP_PROGRAMS } from "../ffi/gnustep.ts";
import { DISPLAY_PROGRAMS, startDisplay } from "../support/display.ts";
import { newProduct } from "../support/product.ts";
import { describeWith } from "../support/programs.ts";

const never = new AbortController().signal;

test("the kernel's checks pass, and an absent app fails --interactive without giving away the home", async () => {
  await using product = newProduct();
  const plain = await product.cli(["selftest"]);
  expect(plain.stdout).toStartWith(`openclaw-mac ${VERSION} (`);
  expect(plain.stdout.match(/^passed +(socket|lease|process|path|sqlite)/gm)).toHaveLength(13);
  expect(plain.stdout.match(/^passed +sandbox\.\w+ +A confined command cannot /gm)).toHaveLength(5);
  expect(plain.exitCode).toBe(0);

  const { exitCode, stdout } = await product.cli(["selftest", "--interactive", "--no-launch"]);
  expect(stdout).toMatch(/^FAILED +desktop +Nothing is listening on STATE_DIR/m);
  expect(stdout).not.toContain(product.home);
  expect(exitCode).toBe(3);
});

test.each([
  ["kill -KILL $$", "It crashed with SIGKILL."],
  ["echo broken >&2; exit 9", "It crashed with exit code 9. broken"],
  [`echo '{"status":"failed","detail":"no"}'`, "no"],
])("a check that does %s has failed", async (script, detail) => {
  const outcome = await isolated(["/bin/sh", "-c", script], never);
  expect([outcome.status, outcome.detail.trim()]).toEqual(["failed", detail]);
});

test("a check that hangs has failed", async () => {
  expect(await isolated(["/bin/sleep", "60"], never, 20)).toEqual({
    status: "failed",
    detail: "It did not finish within 20 ms.",
  });
});

test.each([
  [[[], "void"], "Vv16@0:8", true],
  [[[], "cstring"], "r*16@0:8", true],
  [[["ptr", "u64"], "id"], "@32@0:8r^@16Q24", true],
  [[["id", { block: ["bool"] }], "void"], 'v32@0:8@"NSString"16@?24', true],
  [[["rect", "bool"], "id"], "@52@0:8{CGRect={CGPoint=dd}{CGSize=dd}}16B48", true],
  [[["id"], "void"], "v24@0:8^{opaqueCMSampleBuffer=}16", true],
  [[["id"], "void"], "v24@0:8@?16", false],
  [[[], "i32"], "q16@0:8", false],
  [[[], "size"], "{CGPoint=dd}16@0:8", false],
  [[[], "void"], "v24@0:8@16", false],
])("%j against Apple's encoding %s is %p", (signature, encoding, fits) => {
  expect(encodingFits(signature, encoding)).toBe(fits);
});

describeWith(GNUSTEP_PROGRAMS, "tables against GNUstep", () => {
  const fixture = join(import.meta.dir, "../ffi/fixtures/verify.ts");
  const verify = (framework, table) => isolated([process.execPath, fixture, JSON.stringify([framework, table])], never);

  test("entries that exist pass", async () => {
    const { Foundation } = await import("../../src/ffi/frameworks/foundation.ts");
    const { NSArray, NSData, NSDictionary, NSInvocation, NSNumber, NSObject, NSString } = Foundation.table.classes;
    const classes = { NSArray, NSData, NSDictionary, NSInvocation, NSNumber, NSObject, NSString };
    const entries = Object.values(classes).flatMap((methods) => ["the class", ...Object.keys(methods)]);
    expect(await verify("Foundation", { classes })).toEqual({
      status: "passed",
      detail: `${entries.length} entries agree`,
    });
    expect(await verify("objc", ObjC.table)).toMatchObject({ status: "passed" });
  });

  test("every wrong or missing entry is named", async () => {
    const { status, detail } = await verify("Foundation", {
      functions: { NSHomeDirectory: [[], "id"], NSNoFunction: [[], "id"] },
      constants: ["NSDefaultRunLoopMode", "NSNoConstant"],
      classes: {
        NSNoClass: {},
        NSString: { "+length": [[], "u64"], "-length": [[], "u32"], "-initWithNothing": [[], "id"] },
        NSValue: { "-rectValue": [[], "rect"], "-pointValue": [[], "size"] },
      },
      protocols: { NSLocking: { "-lock": [[], "void"], "-unlock": [[], "id"] } },
    });
    expect(status).toBe("failed");
    expect(detail.split("\n").map((line) => line.replace(/ is (?!missing).*/, " differs"))).toEqual([
      "NSNoFunction is missing",
      "NSNoConstant is missing",
      "class NSNoClass is missing",
      "NSString +length is missing",
      "NSString -length differs",
      "NSString -initWithNothing is missing",
      "NSValue -pointValue differs",
      "NSLocking -unlock differs",
    ]);
    expect((await verify("WebKit", {})).detail).toContain("no framework WebKit");
  });
});

describeWith([...DISPLAY_PROGRAMS, "zenity", "notify-send"], "selftest --interactive", () => {
  test("tries each ability in the app, and goes on after one fails", async () => {
    await using display = await startDisplay({ size: { width: 1024, height: 768 } });
    await using product = newProduct(display.env);
    const inputs = JSON.stringify([{ name: "bars", format: "lavfi", input: "testsrc=size=64x48" }]);
    for (const setting of [
      ["camera.enabled", "true"],
      ["canvas.enabled", "false"],
      ["camera.inputs", inputs],
    ])
      expect((await product.cli(["settings", "set", ...setting])).exitCode).toBe(0);
    await product.startApp(["--attach-only"]);
    await display.xdotool("mousemove", 30, 40);

    const running = product.cli(["selftest", "--interactive", "--json"]);
    const window = await display.waitForWindow("OpenClaw self-test");
    expect(await display.xdotool("getmouselocation")).toStartWith("x:30 y:40 ");
    await display.focus(window);
    const { x, y, width, height } = await display.bounds(window);
    await display.xdotool("mousemove", x + width - 70, y + height - 36, "click", 1);
    const { exitCode, stdout } = await running;
    const { ok, checks } = JSON.parse(stdout);
    const results = Object.fromEntries(checks.map(({ name, status, detail }) => [name, `${status}: ${detail}`]));
    expect(results).toMatchObject({
      "desktop.permissions": expect.stringContaining("passed: screenRecording granted"),
      "desktop.screenshot": "passed: 1024 x 768 pixels",
      "desktop.recording": expect.stringContaining("passed: an MP4"),
      "desktop.apps": "passed: 0 apps, 0 windows",
      "desktop.input": "passed: the pointer moved, and went back",
      // The session has no notification daemon.
      "desktop.notification": expect.stringContaining("failed: notify-send"),
      "desktop.canvas": expect.stringContaining("skipped"),
      "desktop.photo": "passed: 64 x 48 pixels",
      "desktop.clip": expect.stringContaining("passed: an MP4"),
      "desktop.ptz": expect.stringContaining("skipped"),
      "desktop.dialog": "passed: the click arrived",
    });
    expect([ok, exitCode]).toEqual([false, 3]);
  });
});
