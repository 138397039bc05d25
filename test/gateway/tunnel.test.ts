import { afterEach, beforeEach, expect, test } from "bun:test";
import { chmodSync, readFileSync } from "node:fs";
import { Backoff } from "../../src/gateway/retry.ts";
import { REFUSED_PAUSES_MS, Tunnel, type TunnelOptions } from "../../src/gateway/ssh/tunnel.ts";
import { freePort } from "../support/harness/upstream/environment.ts";
import { childrenOf } from "../support/processes.ts";
import { describeWith } from "../support/programs.ts";
import { SSH_PROGRAMS, type Sshd, startSshd } from "../support/sshd.ts";
import { waitFor } from "../support/wait.ts";

const { signal } = new AbortController();
const serve = (text: string, port = 0) => Bun.serve({ hostname: "127.0.0.1", port, fetch: () => new Response(text) });
const answerAt = async (port: number) => (await fetch(`http://127.0.0.1:${port}`, { keepalive: false })).text();

describeWith(SSH_PROGRAMS, "a tunnel through a real sshd", () => {
  let sshd: Sshd;
  let remote: ReturnType<typeof serve>;
  let preferred: number;
  const tunnels: Tunnel[] = [];

  beforeEach(async () => {
    sshd = await startSshd();
    remote = serve("remote");
    preferred = freePort();
  });
  afterEach(async () => {
    await Promise.all(tunnels.splice(0).map((tunnel) => tunnel.stop()));
    await Promise.all([remote.stop(true), sshd.stop()]);
  });

  function newTunnel(options: Partial<TunnelOptions> = {}) {
    const tunnel = new Tunnel({
      target: sshd.target,
      remotePort: Number(remote.port),
      preferredLocalPort: preferred,
      identityPath: sshd.identity,
      hostKeyPolicy: "strict",
      env: sshd.env,
      ...options,
    });
    tunnels.push(tunnel);
    return tunnel;
  }
  const clients = () => childrenOf(process.pid).filter(({ command }) => command.includes(`${sshd.dir}/ssh_config`));
  const failureOf = (options?: Partial<TunnelOptions>) =>
    newTunnel(options)
      .ensure(signal)
      .catch(({ code, message }) => `${code}: ${message}`);

  test("callers share one ssh, a dead one is replaced, and stop frees the port", async () => {
    const tunnel = newTunnel();
    const leaving = new AbortController();
    const left = tunnel.ensure(leaving.signal).catch((reason) => reason);
    const staying = Promise.all([tunnel.ensure(signal), tunnel.ensure(signal)]);
    leaving.abort("left");
    expect(tunnel.localPort).toBeUndefined();
    expect([await left, await staying]).toEqual(["left", [preferred, preferred]]);
    expect(await answerAt(preferred)).toBe("remote");
    expect(clients()).toHaveLength(1);

    process.kill(clients()[0].pid, "SIGKILL");
    await waitFor("the port to be withdrawn", () => tunnel.localPort === undefined);
    expect(await tunnel.ensure(signal)).toBe(preferred);
    expect(await answerAt(preferred)).toBe("remote");

    await tunnel.stop();
    expect([tunnel.localPort, clients()]).toEqual([undefined, []]);
    await serve("free", preferred).stop(true);
  });

  test("a port that is taken while ssh logs in is left to its holder", async () => {
    const [gate, opened] = [`${sshd.dir}/gate`, `${sshd.dir}/opened`];
    sshd.configureClient(`Match exec "touch ${gate}; until test -e ${opened}; do sleep 0.01; done"`);
    const opening = newTunnel().ensure(signal);
    await waitFor("ssh to start", () => Bun.file(gate).exists());
    await using _stranger = serve("stranger", preferred);
    await Bun.write(opened, "");
    expect([await answerAt(await opening), await answerAt(preferred)]).toEqual(["remote", "stranger"]);
  });

  test("an alias keeps its port and key, and nothing in it hides or drops the forward", async () => {
    sshd.configureClient(`Host studio
      HostName 127.0.0.1
      Port ${sshd.port}
      IdentityFile ${sshd.identity}
      ClearAllForwardings yes
      ForkAfterAuthentication yes
      PermitLocalCommand no
      LocalCommand true`);
    const env = { ...sshd.env, SHELL: "/usr/bin/false" };
    const tunnel = newTunnel({ target: "studio", identityPath: undefined, env });
    expect(await answerAt(await tunnel.ensure(signal))).toBe("remote");
  });

  test("an alias that forwards the same port itself does not get in the way", async () => {
    sshd.configureClient(`LocalForward ${preferred} 127.0.0.1:${remote.port}`);
    expect(await answerAt(await newTunnel().ensure(signal))).toBe("remote");
  });

  test("the user's own forwards may be busy, here and there", async () => {
    const busy = remote.port;
    sshd.configureClient(`ExitOnForwardFailure yes
      RemoteForward 127.0.0.1:${busy} 127.0.0.1:${busy}
      LocalForward 127.0.0.1:${busy} 127.0.0.1:${busy}
      DynamicForward 127.0.0.1:${busy}`);
    const tunnel = newTunnel();
    expect(await tunnel.ensure(signal)).toBe(preferred);
    await waitFor("the server to refuse", () => sshd.output().includes(`cannot listen to port: ${busy}`));
    expect(await answerAt(preferred)).toBe("remote");
    expect(clients()).toHaveLength(1);
  });

  test("a refused key is not offered again for a while, whoever asks", async () => {
    const tunnel = newTunnel({ identityPath: sshd.newKey("other") });
    const refusal = await tunnel.ensure(signal).catch((error) => error);
    expect(refusal.message).toContain("openclaw-mac primary reconnect");
    expect(await tunnel.ensure(signal).catch((error) => error)).toBe(refusal);
    const logins = () => sshd.output().match(/closed by authenticating user/g);
    expect(await waitFor("the server's log", logins)).toHaveLength(1);
    expect(new Backoff().after(refusal)).toBeGreaterThan(REFUSED_PAUSES_MS[0] / 2);
    // No three logins fall into fail2ban's ten minutes.
    const pauses = [...REFUSED_PAUSES_MS, REFUSED_PAUSES_MS.at(-1)];
    expect(Math.min(...pauses.slice(1).map((pause, index) => pause + pauses[index]))).toBeGreaterThan(600_000);
  });

  test("a login that stalls at the key's agent counts as refused, and a silent server does not", async () => {
    using agent = Bun.listen({ unix: `${sshd.dir}/agent`, socket: { data() {} } });
    using silent = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
    sshd.configureClient(`IdentityAgent ${agent.unix}`);
    const targets = [sshd.target, `127.0.0.1:${silent.port}`];
    expect(await Promise.all(targets.map((target) => failureOf({ target, readyTimeoutMs: 3000 })))).toEqual([
      expect.stringMatching(/^ssh_auth: ssh did not log in/),
      expect.stringMatching(/^ssh_unreachable: ssh did not log in/),
    ]);
  });

  test("strict refuses an unknown host key that the user's configuration would accept", async () => {
    sshd.forgetHostKey();
    sshd.configureClient("StrictHostKeyChecking accept-new\nLogLevel QUIET");
    expect(await failureOf()).toStartWith(
      `ssh_host_key: The host key of 127.0.0.1 is not known. Run "ssh -p ${sshd.port} ${sshd.user}@127.0.0.1" once`,
    );
    expect(readFileSync(sshd.knownHosts, "utf8")).toBe("");
    expect(await answerAt(await newTunnel({ hostKeyPolicy: "openssh" }).ensure(signal))).toBe("remote");
  });

  test("each failure names its cause", async () => {
    const otherKey = sshd.newKey("other");
    expect(await failureOf({ identityPath: otherKey })).toMatch(/^ssh_auth: .*refused the SSH key.*authorized_keys/);
    expect(await failureOf({ identityPath: `${otherKey}-gone` })).toMatch(/^ssh_auth: .*identity file.*No such file/);
    chmodSync(sshd.identity, 0o644);
    expect(await failureOf()).toMatch(/^ssh_auth: .*chmod 600.*bad permissions/);
    expect(await failureOf({ target: `127.0.0.1:${freePort()}` })).toMatch(/^ssh_unreachable: .*Connection refused/);
    expect(await failureOf({ env: { PATH: sshd.dir } })).toStartWith("ssh_missing: ");
    sshd.trustHostKey(otherKey);
    expect(await failureOf()).toStartWith("ssh_host_key: The host key of 127.0.0.1 has changed.");
    sshd.configureClient("Nonsense yes");
    expect(await failureOf()).toMatch(/^ssh_failed: .*Bad configuration option: nonsense/);
  });

  test("stop ends an ssh that is still waiting for the server", async () => {
    const reached = Promise.withResolvers<void>();
    using silent = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data: () => reached.resolve() } });
    const failure = failureOf({ target: `127.0.0.1:${silent.port}` });
    await reached.promise;
    await tunnels[0].stop();
    expect(await failure).toStartWith("ssh_stopped: ");
    expect(clients()).toEqual([]);
  });
});
