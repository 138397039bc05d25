import { escapeForDisplay } from "../../base/display.ts";
import { Failure } from "../../base/failure.ts";
import type { SshTarget } from "./target.ts";

const QUOTED_CHARS = 300;

/** The server counts each of these against the owner, so the next waits until `retryAt`, on the steady clock. */
export class LoginRefused extends Failure {
  constructor(
    { code, message }: Failure,
    readonly retryAt: number,
  ) {
    const advice =
      'The app tries again only rarely, so that the server does not ban you; "openclaw-mac primary reconnect" tries now.';
    super(code, `${message} ${advice}`);
  }
}

interface Cause {
  code: Failure["code"];
  /** Matches the line of ssh's output that is worth quoting. */
  line: RegExp;
  /** `login` is the command with which a person would log in. */
  explain(host: string, login: string): string;
}

/** The first match wins. */
const CAUSES: readonly Cause[] = [
  {
    code: "ssh_host_key",
    line: /^Host key for .* has changed.*/m,
    explain: (host, login) =>
      `The host key of ${host} has changed. If you expected that, run "${login}" and remove the old key as it says.`,
  },
  {
    code: "ssh_host_key",
    line: /^Host key verification failed.*/m,
    explain: (host, login) =>
      `The host key of ${host} is not known. Run "${login}" once, check the fingerprint and accept it.`,
  },
  {
    code: "ssh_auth",
    line: /^(Warning: Identity file .* not accessible|Load key ").*/m,
    explain: () => "ssh cannot use the identity file. It must be a private key that only you can read (chmod 600).",
  },
  {
    code: "ssh_auth",
    line: /^.*(Permission denied \(|Too many authentication failures).*/m,
    explain: (host, login) =>
      `${host} refused the SSH key. Add it to authorized_keys there, name another with --identity, or unlock it with ssh-add: "${login}" must work without a prompt.`,
  },
  {
    code: "ssh_unreachable",
    line: /^ssh: (Could not resolve hostname|connect to host).*/m,
    explain: (host) => `${host} cannot be reached over SSH. Check the name, the port and that its SSH server is on.`,
  },
];

function loginCommand({ destination, port }: SshTarget): string {
  return port === undefined ? `ssh ${destination}` : `ssh -p ${port} ${destination}`;
}

/** Says why ssh ended before the tunnel was up. Its output may hold the server's banner, which is foreign text. */
export function sshFailure(target: SshTarget, stderr: string): Failure {
  const login = loginCommand(target);
  const cause = CAUSES.find(({ line }) => line.test(stderr));
  const said = (cause?.line.exec(stderr)?.[0] ?? stderr)
    .trim()
    .split(/[\r\n]+/)
    .join(" ");
  const explanation =
    cause?.explain(target.host, login) ?? `ssh ended before the tunnel was up. Check that "${login}" works.`;
  const quote = said && ` (${escapeForDisplay(said.slice(-QUOTED_CHARS))})`;
  return new Failure(cause?.code ?? "ssh_failed", explanation + quote);
}

/** Once the server was `reached`, what takes so long is the key, as when its agent waits for a touch. */
export function sshTimeout(target: SshTarget, limitMs: number, reached: boolean): Failure {
  const advice = `Check that "${loginCommand(target)}" works without a prompt.`;
  const message = `ssh did not log in to ${target.host} within ${limitMs / 1000} s. ${advice}`;
  return new Failure(reached ? "ssh_auth" : "ssh_unreachable", message);
}
