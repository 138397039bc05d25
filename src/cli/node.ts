import { codeOf, Failure, messageOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import type { Device } from "../gateway/identity.ts";
import { runNodeHost } from "../node/host.ts";
import { HostIdentity } from "../node/host-identity.ts";
import { defaultHostName } from "../node/host-settings.ts";
import { hostTarget, plainSetupCode } from "../node/host-target.ts";
import { adoptOrphans } from "../process/orphans.ts";
import { storedCredentials, withCredentials } from "../service/credentials.ts";
import { State } from "../state/state.ts";
import { type Command, command, type Group, option, toggle } from "./grammar/command.ts";
import { ensureApp } from "./node/app-start.ts";
import { INSTALL_FLAGS, idleFlagNotices, NODE_FLAGS, PAIR_FLAG, targetFlags, withFlags } from "./node/flags.ts";
import { printResult } from "./output.ts";
import { stopSignal } from "./signals.ts";

/** Upstream's node commands exit 1 for every failure. */
const exitCodeOf = (): number => 1;

function untilInputEnds(signal: AbortSignal): AbortSignal {
  const ended = new AbortController();
  for (const event of ["end", "error"]) process.stdin.once(event, () => ended.abort());
  process.stdin.resume();
  return AbortSignal.any([signal, ended.signal]);
}

const run = command({
  description:
    "Connect to a Gateway and serve its calls. The address, name and commands are remembered. Secrets come from OPENCLAW_GATEWAY_TOKEN or _PASSWORD",
  examples: ["node run --host gateway.local --port 18789", "node run --pair oc-pair://CODE --exec-host local"],
  args: {
    ...NODE_FLAGS,
    pair: PAIR_FLAG,
    "pair-if-needed": option("code", "The same as --pair"),
    "auth-from-env": toggle("Take no secret from openclaw.json"),
    "parent-stdin": toggle("Stop when the standard input ends"),
    service: toggle('Use the secret that "node install" stored; exit 0 if it is refused'),
    "session-host": toggle("Has no effect"),
    ephemeral: toggle("Has no effect"),
    "desktop-sharing": toggle("Has no effect"),
  },
  ownerOnly: true,
  exitCodeOf,
  async run({ args, profile, env }) {
    const stored = args.service ? storedCredentials(profile) : {};
    const given = targetFlags(args, stored.setupCode);
    const identity = await HostIdentity.read(profile, env);
    const saved = identity.settings;
    const settings = withFlags(saved, args);
    const stop = args["parent-stdin"] ? untilInputEnds(stopSignal()) : stopSignal();
    const pasted = args.pair ?? args["pair-if-needed"];
    if (pasted !== undefined) given.setupCode = await plainSetupCode(pasted, saved.gateway, { profile, env }, stop);
    // A service has its address among its flags, and they end with it.
    const flags = { ...given, saved: args.service ? undefined : saved.gateway, envOnly: args["auth-from-env"] };
    const { gateway, ...target } = hostTarget(flags, profile, withCredentials(env, stored));
    const displayName = settings.displayName ?? defaultHostName();
    const execHost = args["exec-host"] ?? "app";
    for (const notice of idleFlagNotices(args)) log.warn(notice);
    if (execHost === "local") await adoptOrphans();

    await using started = new AsyncDisposableStack();
    using state = new State(profile, env);
    const begin = async (): Promise<Device> => {
      const device = await identity.settle(args.service ? saved : { ...settings, gateway }, displayName);
      if (identity.isUpstreams) {
        log.info("This is the node that OpenClaw's own node host paired here. Run one of the two at a time.");
        const rival = (await import("../service/upstream-service.ts")).upstreamServiceNotice(profile);
        if (rival) log.warn(rival);
      }
      const how = { launch: args["exec-host"] === undefined, asService: args.service === true };
      if (execHost === "app") started.use(await ensureApp(state, how));
      return device;
    };
    try {
      const options = { ...target, displayName, instanceId: settings.nodeId, execHost, only: settings.commands, begin };
      await runNodeHost(state, options, stop);
    } catch (error) {
      // launchd restarts after any status but 0, and the Gateway locks out those who keep guessing.
      if (!args.service || codeOf(error) !== "gateway_auth") throw error;
      log.error(`${messageOf(error)} The service stops. Install it again, with a valid secret.`);
    }
  },
});

const identity = command({
  description: "Show the node's id and public key. It never makes a key",
  examples: ["node identity --json"],
  exitCodeOf,
  async run(context) {
    const device = await (await HostIdentity.read(context.profile, context.env)).existingDevice();
    if (!device) throw new Failure("not_found", 'The node host has no key yet. "openclaw-mac node run" makes one.');
    const { id: deviceId, publicKey } = device;
    printResult(context, { deviceId, publicKey }, [[`deviceId:  ${deviceId}`], [`publicKey: ${publicKey}`]]);
  },
});

const install = command({
  description: "Have launchd or systemd run the node host, now and at every login",
  examples: ["node install", "node install --force --host gateway.local --token-file ~/token"],
  args: {
    ...INSTALL_FLAGS,
    force: toggle("Replace the service if it is installed"),
    runtime: { type: "enum", options: ["node", "bun"], description: "Has no effect" },
    "runtime-path": option("path", "Has no effect"),
  },
  ownerOnly: true,
  exitCodeOf,
  run: async (context) => (await import("./node/lifecycle.ts")).install(context, context.args.force === true),
});

function serviceCommand(name: "status" | "start" | "stop" | "restart" | "uninstall", description: string): Command {
  return command({
    description,
    examples: [`node ${name}`],
    ownerOnly: name !== "status",
    exitCodeOf,
    run: async (context) => (await (await import("./node/lifecycle.ts"))[name](context)) ?? 0,
  });
}

export default {
  description: "The headless node host",
  commands: {
    run,
    install,
    status: serviceCommand("status", "Show whether the service is installed and running"),
    start: serviceCommand("start", "Start the service"),
    stop: serviceCommand("stop", "Stop the service, until the next login"),
    restart: serviceCommand("restart", "Stop the service, and start it again"),
    uninstall: serviceCommand("uninstall", "Stop the service, and remove it and its secret. The pairing stays"),
    identity,
  },
} satisfies Group;
