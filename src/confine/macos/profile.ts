import { wrapCommandWithSandboxMacOS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js";
import { isBeneath, mayRead, mayWrite, withParents } from "../access.ts";
import type { Limits } from "../limits.ts";

const DEVICES = ["null", "zero", "tty", "stdout", "stderr", "fd", "dtracehelper"].map((name) => `/dev/${name}`);

/** The generator's own way to allow the network also opens every Unix socket. */
const NETWORK = [
  '(allow network-bind (local ip "*:*"))',
  '(allow network-inbound (local ip "*:*"))',
  '(allow network-outbound (remote ip "*:*"))',
  "(allow system-socket (socket-domain AF_UNIX) (socket-domain AF_ROUTE))",
  '(allow network-outbound (literal "/private/var/run/mDNSResponder"))',
  '(allow mach-lookup (global-name "com.apple.dnssd.service") (global-name-prefix "com.apple.SystemConfiguration."))',
];

const ALWAYS = [
  // The runner looks for the members of a command's session.
  "(allow process-info-listpids)",
  '(allow mach-lookup (global-name "com.apple.FSEvents"))',
  "(if (defined? 'TIOCSTI) (deny file-ioctl (ioctl-command TIOCSTI)))",
];

const filter = (kind: "subpath" | "literal", path: string): string => `(${kind} ${JSON.stringify(path)})`;

/**
 * The Seatbelt profile for these limits. Call it in an empty directory: the generator forbids git's hooks
 * and much else beneath the current one, which would break `git clone`.
 */
export function profileFor(limits: Limits, socketFolders: string[]): string {
  const writable = limits.writable.filter((path) => mayWrite(limits, path));
  const hidden = limits.hidden.filter((path) => !mayRead(limits, path));
  const guarded = [...hidden, ...limits.readOnly].filter((path) => writable.some((each) => isBeneath(path, each)));
  const holesIn = (path: string): string[] => writable.filter((each) => isBeneath(each, path));
  const commandLine = wrapCommandWithSandboxMacOS({
    command: "true",
    binShell: "/bin/sh",
    needsNetworkRestriction: true,
    // Lets certificates be checked, which asks the network.
    enableWeakerNetworkIsolation: limits.network,
    allowUnixSockets: socketFolders,
    allowPty: true,
    allowGitConfig: true,
    readConfig: {
      denyOnly: [],
      literalDenyOnly: hidden,
      literalAllowWithinDeny: [...limits.visible, ...writable].filter((path) =>
        hidden.some((each) => isBeneath(path, each)),
      ),
    },
    writeConfig: {
      allowOnly: [],
      literalAllowOnly: [...writable, ...DEVICES],
      denyWithinAllow: [],
      literalDenyWithinAllow: guarded.filter((path) => holesIn(path).length === 0),
    },
  });
  const quoted = / \/usr\/bin\/sandbox-exec -p '(.*)' \S+ -c true$/s.exec(commandLine)?.[1];
  if (!quoted) throw new Error("The generator gave no profile.");

  // To the generator a refusal always wins, so those with a writable folder inside are ours to write.
  const withHoles = guarded.flatMap((path) => {
    const holes = holesIn(path).map((hole) => `(require-not ${filter("subpath", hole)})`);
    if (holes.length === 0) return [];
    return [
      `(deny file-write* file-write-create file-write-unlink (require-all ${filter("subpath", path)} ${holes.join(" ")}))`,
      ...withParents(path).map((parent) => `(deny file-write-unlink ${filter("literal", parent)})`),
    ];
  });
  return [quoted.replaceAll(`'"'"'`, "'"), ...withHoles, ...(limits.network ? NETWORK : []), ...ALWAYS].join("\n");
}
