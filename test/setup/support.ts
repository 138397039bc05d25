import { expect } from "bun:test";
import { connect, createServer } from "node:net";
import { binaryPath, type Product } from "../support/harness/product.ts";
import { newProduct } from "../support/product.ts";
import { scratchDir } from "../support/scratch.ts";
import { waitFor } from "../support/wait.ts";

export const KEYS = { up: "\x1b[A", down: "\x1b[B", enter: "\r", interrupt: "\x03" };

/** A new home with no service manager in reach. The app that setup starts is stopped with it. */
export function newOwner(product: Product = newProduct({ PATH: scratchDir() })) {
  const dispose = product[Symbol.asyncDispose].bind(product);
  return Object.assign(product, {
    async json(...args: string[]) {
      return JSON.parse((await product.cli(["--json", ...args])).stdout);
    },
    /** `setup --yes`, which must succeed. Each step is also given by its name. */
    async setup(args: string[], stdin?: string) {
      const { exitCode, stdout, stderr } = await product.cli(
        ["setup", "--yes", "--json", "--timeout", "60000", ...args],
        { stdin },
      );
      expect({ exitCode, stderr }).toMatchObject({ exitCode: 0 });
      return stepsByName(stdout);
    },
    async [Symbol.asyncDispose]() {
      await product.cli(["stop"]);
      await dispose();
    },
  });
}

export function stepsByName(stdout: string) {
  const result = JSON.parse(stdout);
  return { result, ...Object.fromEntries(result.steps.map((step) => [step.name, step])) };
}

/** `setup` in a real pseudo-terminal. */
export function setupInTerminal(product: Product, args: string[] = [], launcher: string[] = []) {
  const decoder = new TextDecoder();
  let screen = "";
  let read = 0;
  const child = Bun.spawn([...launcher, binaryPath("openclaw-mac"), "setup", ...args], {
    env: { ...product.env, TERM: "xterm" },
    cwd: product.home,
    terminal: {
      cols: 200,
      data(_terminal, bytes) {
        screen += decoder.decode(bytes, { stream: true });
      },
    },
  });
  async function until(text: string): Promise<void> {
    await waitFor(
      () => `"${text}" in:\n${Bun.stripANSI(screen)}`,
      () => screen.includes(text, read),
      100_000,
    );
    read = screen.indexOf(text, read) + text.length;
  }
  return {
    exited: child.exited,
    screen: () => Bun.stripANSI(screen),
    until,
    async answer(question: string, keys: string): Promise<void> {
      await until(question);
      child.terminal.write(keys);
    },
    async [Symbol.asyncDispose]() {
      child.kill();
      await child.exited;
      child.terminal.close();
    },
  };
}

/** A proxy on loopback that presents its clients as coming from another machine, to a Gateway that trusts it. */
export async function fromAfar(gatewayPort: number) {
  const server = createServer((client) =>
    client.once("data", (head) => {
      const gateway = connect(gatewayPort, "127.0.0.1");
      gateway.write(head.toString().replace("\r\n", "\r\nX-Forwarded-For: 192.0.2.7\r\n"));
      client.pipe(gateway).pipe(client);
      client.on("error", () => gateway.destroy());
      gateway.on("error", () => client.destroy());
    }),
  );
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  return { url: `ws://127.0.0.1:${server.address().port}`, [Symbol.dispose]: () => void server.close() };
}
