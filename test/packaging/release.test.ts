import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { dependencies } from "../../package.json";
import { formula } from "../../packaging/homebrew.ts";
import { VERSION } from "../../src/base/version.ts";
import { describeWith } from "../support/programs.ts";
import { scratchDir } from "../support/scratch.ts";
import { IDENTITIES, StandInMac } from "./stand-in-mac.ts";
import { output, run } from "./support.ts";

const RELEASE = [process.execPath, "run", "release"];
const BASE = "https://downloads.example/v1";

/** Homebrew is not here. This runs a formula or cask in Ruby, and prints each url and sha256 under its on_* blocks. */
const READ_DOWNLOADS = `
  class Formula
    def self.method_missing(name, *args, **)
      puts [*@blocks, name, *args].join(" ") if %i[url sha256].include?(name)
      return unless name.start_with?("on_")
      (@blocks ||= []).push(name); yield; @blocks.pop
    end
    def self.test; end
    def self.name(*); end
  end
  def cask(_, &body) = Formula.class_eval(&body)
  load ARGV[0]`;

const downloadsOf = async (path) => (await output(["ruby", "-e", READ_DOWNLOADS, path])).trim().split("\n");

describeWith(["ruby", "shasum"], "bun run release", () => {
  test("makes archives that match their checksums, the formula and the cask", async () => {
    const cwd = scratchDir();
    const targets = ["darwin-arm64", `linux-${process.arch}`];
    const [mac, linux] = targets.map((target) => `openclaw-mac-${VERSION}-${target}.tar.gz`);
    const flags = ["--base-url", BASE, "--outdir", cwd, ...targets.flatMap((target) => ["--target", target])];
    await using apple = new StandInMac({ identities: [IDENTITIES.developerId] });
    apple.set("signature", `${apple.read("signature")}Authority=${IDENTITIES.developerId.name}\n`);
    const notarising = { PATH: `${apple.state}/bin:${process.env.PATH}`, NOTARYTOOL_PROFILE: "mine" };
    // The lightest compression, for the test's time.
    await output([...RELEASE, ...flags], { env: { ...notarising, GZIP: "-1" } });

    const [checked, listing] = await Promise.all([
      output(["shasum", "-a", "256", "-c", "SHA256SUMS"], { cwd }),
      output(["tar", "-tzf", mac], { cwd }),
      output(["tar", "-xzf", linux], { cwd }),
    ]);
    expect(checked).toBe(`${mac}: OK\n${linux}: OK\n`);
    expect(listing.split("\n")).toContain("OpenClaw.app/Contents/MacOS/openclaw-mac");
    expect(listing.split("\n")).toEqual(expect.arrayContaining(["NOTICE", "OpenClaw.app/Contents/Resources/NOTICE"]));
    // The ticket, which the stand-in staples.
    expect(listing.split("\n")).toContain("OpenClaw.app/Contents/CodeResources");
    const notice = readFileSync(join(cwd, "NOTICE"), "utf8");
    // The last comes in through another package.
    for (const name of [...Object.keys(dependencies), "dns-packet"]) expect(notice).toContain(`\n${name} `);
    expect(notice).toContain("Apache License");
    for (const name of process.platform === "linux" ? ["openclaw-mac", "OpenClaw"] : [])
      expect(await output([join(cwd, name), "--version"])).toBe(`${name} ${VERSION}\n`);

    const [macSum, linuxSum] = readFileSync(join(cwd, "SHA256SUMS"), "utf8").match(/^\w+/gm);
    const forMac = [`on_arm url ${BASE}/${mac}`, `on_arm sha256 ${macSum}`];
    const cpu = process.arch === "arm64" ? "on_arm" : "on_intel";
    expect(await downloadsOf(join(cwd, "Casks/openclaw-mac-app.rb"))).toEqual(forMac);
    // Homebrew 6 deprecated the form with a comparison.
    expect(readFileSync(join(cwd, "Casks/openclaw-mac-app.rb"), "utf8")).toContain("depends_on macos: :ventura\n");
    expect(await downloadsOf(join(cwd, "Formula/openclaw-mac.rb"))).toEqual([
      ...forMac.map((line) => `on_macos ${line}`),
      `on_linux ${cpu} url ${BASE}/${linux}`,
      `on_linux ${cpu} sha256 ${linuxSum}`,
    ]);
  });

  test("a URL stays text in Ruby", async () => {
    const url = `${BASE}/"#{1 + 1}\\`;
    const path = join(scratchDir(), "formula.rb");
    await Bun.write(path, formula([{ target: "darwin-x64", url, sha256: "0" }]));
    expect(await downloadsOf(path)).toContain(`on_macos on_intel url ${url}`);
  });

  test.each(["", "downloads.example", "http://downloads.example", "https://me:secret@downloads.example"])(
    "refuses the base %j",
    async (base) => {
      const result = await run([...RELEASE, "--base-url", base, "--outdir", scratchDir()]);
      expect(result).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("Give --base-url") });
    },
  );
});
