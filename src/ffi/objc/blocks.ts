import { addressOf, nativeCallback } from "./abi.ts";
import type { BlockType } from "./types.ts";

const IS_GLOBAL = 1n << 28n;
const LITERAL_BYTES = 32n;

type Handler = (...args: unknown[]) => void;

/**
 * Completion handlers of one type. A global block is never copied, and its holder may still release it after the call,
 * so its memory is never freed but serves the next handler.
 */
export class Blocks {
  private readonly invoke: bigint;
  private readonly literals: BigUint64Array[] = [];
  private readonly idle: bigint[] = [];
  private readonly handlers = new Map<bigint, Handler>();

  constructor(
    private readonly globalBlockClass: bigint,
    { block: types, foreignThread }: BlockType,
  ) {
    const complete = (address: unknown, ...args: unknown[]): void => {
      const handler = this.handlers.get(address as bigint);
      if (this.handlers.delete(address as bigint)) this.idle.push(address as bigint);
      handler?.(...args);
    };
    this.invoke = nativeCallback(["ptr", ...types], "void", complete, foreignThread === true);
  }

  wrap(handler: Handler): bigint {
    const address = this.idle.shift() ?? this.allocate();
    this.handlers.set(address, handler);
    return address;
  }

  private allocate(): bigint {
    const literal = new BigUint64Array(new ArrayBuffer(48));
    const address = addressOf(literal);
    const descriptor = [0n, LITERAL_BYTES];
    literal.set([this.globalBlockClass, IS_GLOBAL, this.invoke, address + LITERAL_BYTES, ...descriptor]);
    this.literals.push(literal);
    return address;
  }
}
