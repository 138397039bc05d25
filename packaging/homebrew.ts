import { VERSION } from "../src/base/version.ts";
import { DEFAULT_BUNDLE_ID } from "./info-plist.ts";
import { isMac, type Target } from "./targets.ts";

export interface Archive {
  target: Target;
  url: string;
  sha256: string;
}

/** In double quotes, Ruby would run what follows a `#`. */
const quoted = (text: string): string => JSON.stringify(text).replaceAll("#", "\\#");

function block(name: string, lines: string[]): string[] {
  return lines.length === 0 ? [] : [`${name} do`, ...lines.map((line) => `  ${line}`), "end"];
}

function downloads(archives: Archive[]): string[] {
  return archives.flatMap(({ target, url, sha256 }) =>
    block(target.endsWith("-arm64") ? "on_arm" : "on_intel", [`url ${quoted(url)}`, `sha256 "${sha256}"`]),
  );
}

export function formula(archives: Archive[]): string {
  const systems = [
    ...block("on_macos", downloads(archives.filter(({ target }) => isMac(target)))),
    ...block("on_linux", downloads(archives.filter(({ target }) => !isMac(target)))),
  ];
  return `class OpenclawMac < Formula
  desc "Node host and command-line client for OpenClaw agents"
  version "${VERSION}"
  license "MIT"

  ${systems.join("\n  ")}

  def install
    if OS.mac?
      bin.install "OpenClaw.app/Contents/MacOS/openclaw-mac"
    else
      bin.install "openclaw-mac", "OpenClaw"
    end
  end

  test do
    assert_match version.to_s, shell_output("#{bin}/openclaw-mac --version")
  end
end
`;
}

/** It links no CLI, so that it can be installed beside the formula. */
export function cask(archives: Archive[]): string {
  return `cask "openclaw-mac-app" do
  version "${VERSION}"

  ${downloads(archives.filter(({ target }) => isMac(target))).join("\n  ")}

  name "OpenClaw"
  desc "Menu bar app that holds the permissions of OpenClaw agents"

  depends_on macos: :ventura

  app "OpenClaw.app"

  uninstall quit: "${DEFAULT_BUNDLE_ID}"
end
`;
}
