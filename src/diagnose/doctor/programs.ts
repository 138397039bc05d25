// The programs that the app and its commands need, and the app's own signature.
import { existsSync } from "node:fs";
import type { AppDescription } from "../../api/admin-wire.ts";
import { BROWSERS } from "../../desktop/linux/canvas/canvas.ts";
import type { Judge } from "../../exec/judge.ts";
import { remoteTransport } from "../../gateway/url.ts";
import { runCommand } from "../../process/run.ts";
import { shellQuote } from "../../shell/word.ts";
import { gatewayMode } from "../../state/config/gateway.ts";
import { type Environment, expandHome } from "../../state/profile.ts";
import { type Check, type Finding, failed, ok, skipped, together, warning } from "./checks.ts";
import { gatewayConfigOf } from "./files.ts";

const SIGN = "Install a release, or sign it with a certificate through scripts/codesign-mac-app.sh.";

function path(judge: Judge, app: AppDescription | undefined): Finding {
  if (!app) return skipped("It needs the app.");
  const { settings, env } = judge.state;
  const known = app.searchPath.split(":");
  const lacking = [...new Set(env.PATH?.split(":"))]
    .map((dir) => dir.replace(/(?<=.)\/+$/, ""))
    .filter((dir) => dir.startsWith("/") && !known.includes(dir) && !known.includes(`${dir}/`) && existsSync(dir));
  if (lacking.length === 0) return ok(app.searchPath);
  const wider = JSON.stringify([...settings.current()["exec.path"], ...lacking]);
  return warning(
    `Commands do not find the programs in ${lacking.join(", ")}, as this terminal does.`,
    `openclaw-mac settings set exec.path ${shellQuote(wider)}`,
  );
}

function programs(judge: Judge, app: AppDescription | undefined): Finding {
  const { state } = judge;
  const { home } = state.profile;
  const settings = state.settings.current();
  const config = gatewayConfigOf(state);
  const mode = gatewayMode(config);
  // `exec.path` is for commands and the Gateway. The app finds its own tools on the PATH that it was started with.
  const ownPath = app?.ownPath ?? state.env.PATH ?? "";
  const lacks = (name: string, PATH = ownPath): boolean => !Bun.which(name, { PATH, cwd: home });

  const required: [string, string][] = [];
  if (mode === "remote" && remoteTransport(config) === "ssh" && lacks("ssh"))
    required.push(["There is no ssh, which the tunnel needs.", "Install OpenSSH's client."]);
  const optional: [string, string][] = [];
  const [gateway = ""] = [settings["gateway.command"]].flat();
  const hosts = mode === "local" || settings["gateway.hostWithRemote"];
  if (hosts && lacks(expandHome(gateway, home), app?.searchPath ?? judge.searchPath())) {
    optional.push([
      `There is no ${gateway}, so the app cannot start a local Gateway.`,
      'Install OpenClaw, or run "openclaw-mac settings set gateway.command PATH".',
    ]);
  }
  if (process.platform === "linux" && app?.permissions) {
    const tools: [names: readonly string[], purpose: string, wanted: boolean][] = [
      [["zenity"], "approval dialogs", true],
      [["ffmpeg"], "recordings and the camera", true],
      [["notify-send"], "notifications", true],
      [BROWSERS, "the canvas", settings["canvas.enabled"]],
      [["gio"], "launching apps", settings["computer.enabled"]],
      [["v4l2-ctl"], "moving a camera", settings["camera.enabled"]],
    ];
    for (const [names, purpose, wanted] of tools) {
      if (wanted && names.every((name) => lacks(name)))
        optional.push([`There is no ${names[0]}, for ${purpose}.`, `Install ${names[0]}, and restart the app.`]);
    }
  }
  const status = required.length > 0 ? "failed" : "warning";
  return together(status, [...required, ...optional]) ?? ok("None that this set-up needs is missing.");
}

export async function signature(executable: string, env: Environment, signal: AbortSignal): Promise<Finding> {
  const bundle = /^(.*\.app)\/Contents\/MacOS\/[^/]+$/.exec(executable)?.[1];
  if (!bundle) return warning(`${executable} is not in an app bundle, so it has no permissions of its own.`, SIGN);
  const withSystem = { PATH: `${env.PATH ?? ""}:/usr/bin` };
  const codesign = (...args: string[]): ReturnType<typeof runCommand> =>
    runCommand({ argv: ["codesign", ...args, bundle], cwd: "/", env: withSystem, signal });
  const verified = await codesign("--verify", "--deep", "--strict");
  if (verified.exitCode !== 0) return failed(`${bundle} has no valid signature. ${verified.stderr.trim()}`, SIGN);
  const authority = /^Authority=(.+)$/m.exec((await codesign("-dv", "--verbose=4")).stderr)?.[1];
  if (authority) return ok(`Signed by ${authority}.`);
  return warning(`${bundle} is signed ad hoc, so macOS forgets its permissions with each build.`, SIGN);
}

export function programChecks(judge: Judge, app: Promise<AppDescription | undefined>): Check[] {
  const fix = "Correct the config or settings, as their checks say.";
  return [
    { name: "path", fix, run: async () => path(judge, await app) },
    { name: "programs", fix, run: async () => programs(judge, await app) },
    {
      name: "signature",
      fix: SIGN,
      run: async (signal) =>
        process.platform === "darwin"
          ? signature((await app)?.executable ?? process.execPath, judge.state.env, signal)
          : skipped("Only macOS has code signatures."),
    },
  ];
}
