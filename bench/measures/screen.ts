import { join } from "node:path";
import { writePrivateFile } from "../../src/state/files/text.ts";
import { startDisplay, type TestDisplay } from "../../test/support/display.ts";
import { Product } from "../../test/support/harness/product.ts";
import { scratchDir } from "../../test/support/scratch.ts";
import { StandInGateway } from "../../test/support/stand-in-gateway.ts";
import { type Measure, medianMs, sideBySide } from "../measure.ts";

const SIZE = { width: 1920, height: 1080 };
const RECORDINGS = 3;
const RECORDING = { durationMs: 3000, fps: 10 };
const STATUS_PAUSE_MS = 50;

/** An empty screen would flatter the encoder. */
async function fillWithText(display: TestDisplay): Promise<void> {
  const lines = Array.from({ length: 80 }, (_, line) => Bun.SHA512.hash(`${line}`, "base64").repeat(2));
  const geometry = `${SIZE.width}x${SIZE.height}+0+0`;
  display.start(["xmessage", "-title", "text", "-geometry", geometry, "-file", "-"], { stdin: lines.join("\n") });
  await display.waitForWindow("^text$");
}

const screen: Measure = async () => {
  await using display = await startDisplay({ size: SIZE });
  await fillWithText(display);
  using gateway = new StandInGateway();
  await using product = new Product(scratchDir(), display.env);
  const remote = { transport: "direct", url: `ws://127.0.0.1:${gateway.port}`, token: crypto.randomUUID() };
  writePrivateFile(product.profile.configPath, JSON.stringify({ gateway: { mode: "remote", remote } }));
  await product.startApp(["--attach-only"]);

  async function invoke(command: string, params: object): Promise<void> {
    const { ok, error } = await gateway.invoke(command, params);
    if (!ok) throw new Error(`${error?.code}: ${error?.message}`);
  }

  async function status(): Promise<void> {
    const { exitCode, stderr } = await product.cli(["status", "--json"]);
    if (exitCode !== 0) throw new Error(`status failed: ${stderr}`);
  }

  async function slowestStatusWhileRecording(): Promise<number> {
    let recording = true;
    const recorded = invoke("screen.record", RECORDING).finally(() => {
      recording = false;
    });
    let slowestMs = 0;
    const ask = async (): Promise<void> => {
      for (; recording; await Bun.sleep(STATUS_PAUSE_MS)) slowestMs = Math.max(slowestMs, await medianMs(status, 1));
    };
    await Promise.all([recorded, ask()]);
    return slowestMs;
  }

  const grab = ["ffmpeg", "-v", "error", "-y", "-f", "x11grab", "-i", display.env.DISPLAY, "-frames:v", "1"];
  const still = () => display.run([...grab, "-vf", "scale=1600:-1", join(display.dir, "still.jpg")]);
  const snapshots = await sideBySide(() => invoke("screen.snapshot", {}), "ffmpeg", still, { calls: 5 });
  const slowest: number[] = [];
  while (slowest.length < RECORDINGS) slowest.push(await slowestStatusWhileRecording());
  return [
    { title: "`screen.snapshot` of 1920x1080", atMost: 0.2, ...snapshots },
    { title: "Slowest `status` during a recording", unit: "ms", ours: slowest, atMost: 50 },
  ];
};

export default screen;
