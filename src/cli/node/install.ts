// Installs the node host's service, for `node install` and `service install --node`.

import { Failure } from "../../base/failure.ts";
import { HostIdentity } from "../../node/host-identity.ts";
import type { HostSettings } from "../../node/host-settings.ts";
import { hostTarget, plainSetupCode } from "../../node/host-target.ts";
import { type Credentials, routeCredentialsIn, withCredentials } from "../../service/credentials.ts";
import { Service } from "../../service/service.ts";
import { lingerNotice } from "../../service/systemd.ts";
import { upstreamServiceNotice } from "../../service/upstream-service.ts";
import { secretFromEnvironment } from "../../state/config/gateway-secret.ts";
import { usageError } from "../grammar/arguments.ts";
import type { Context } from "../grammar/command.ts";
import { hasSecretFlag, readSecrets } from "../grammar/secret-flags.ts";
import { type INSTALL_FLAGS, idleFlagNotices, nodeFlagsIn, targetFlags, withFlags } from "./flags.ts";

export type Installing = Context<typeof INSTALL_FLAGS>;

const APP_HAS_NO_SERVICE =
  'The node host starts the app, which runs its commands. To have that restarted after a crash too, run "openclaw-mac service install".';

async function secretOf(context: Installing, { gateway }: HostSettings): Promise<Credentials> {
  const { args, profile, env } = context;
  if (args.pair === undefined)
    return hasSecretFlag(args) ? readSecrets(args, profile.home) : (secretFromEnvironment(env) ?? {});
  if (hasSecretFlag(args)) throw usageError("--pair brings its own credential, so it takes no token or password.");
  return { setupCode: await plainSetupCode(args.pair, gateway, context, new AbortController().signal) };
}

/** Gives the warnings. With `remember`, the flags also hold for later runs and installations. */
export async function installNodeService(context: Installing, { remember }: { remember: boolean }): Promise<string[]> {
  const { args, profile, env } = context;
  const identity = await HostIdentity.read(profile, env);
  const settings = withFlags(identity.settings, args);
  const rival = upstreamServiceNotice(profile);
  // The two would be one node, and take each other's calls.
  if (rival && identity.isUpstreams) throw new Failure("foreign_service", rival);
  const credentials = { ...(await secretOf(context, settings)), ...routeCredentialsIn(env) };
  // A bad address fails here, where somebody reads it, and not in the service's log.
  const flags = { ...targetFlags(args, credentials.setupCode), saved: settings.gateway };
  const { gateway } = hostTarget(flags, profile, withCredentials(env, credentials));

  // The service names its Gateway itself, so that its secret does not follow a later run to another.
  const named = gateway && !credentials.setupCode ? gateway : undefined;
  const address = named && {
    host: named.host,
    port: named.port?.toString(),
    tls: named.tls,
    "context-path": named.contextPath,
    "tls-fingerprint": named.tlsFingerprint,
  };
  const service = new Service("node", profile, env);
  const beforeStart = remember ? () => identity.settle({ ...settings, gateway }, settings.displayName) : undefined;
  await service.install({ now: true, flags: nodeFlagsIn({ ...args, ...address }), credentials, beforeStart });

  const startsApp = args["exec-host"] === undefined && !new Service("app", profile, env).isInstalled();
  const linger = service.managerName === "systemd" ? await lingerNotice(env) : undefined;
  return [...idleFlagNotices(args), rival, startsApp && APP_HAS_NO_SERVICE, linger].flatMap((text) => text || []);
}
