// Closes what Landlock does not.
import { constants } from "node:os";
import { RLIMIT_LOCKS } from "../../ffi/confinement.ts";

export const PROCESSORS = {
  x64: { audit: 0xc000003e, ioctl: 16, socket: 41, socketpair: 53, setrlimit: 160, prlimit: 302, addKey: 248 },
  arm64: { audit: 0xc00000b7, ioctl: 29, socket: 198, socketpair: 199, setrlimit: 164, prlimit: 261, addKey: 217 },
};
export type Processor = keyof typeof PROCESSORS;

const IO_URING_SETUP = 425;
const X32_CALLS = 0x40000000;
const TIOCSTI = 0x5412;
const TIOCLINUX = 0x541c;
const AF_UNIX = 1;
const AF_NETLINK = 16;
const SOCK_STREAM = 1;
const SOCK_SEQPACKET = 5;
const SOCK_TYPE_MASK = 0xf;

const [LOAD, AND, IF_EQUAL, IF_AT_LEAST, RETURN] = [0x20, 0x54, 0x15, 0x35, 0x06];
const [KILL, FAIL_WITH, ALLOW] = [0x80000000, 0x50000, 0x7fff0000];
/** Offsets in `struct seccomp_data`. An argument's is that of its low half. */
const [CALL, ARCHITECTURE] = [0, 4];
const argument = (index: number): number => 16 + 8 * index;

type Instruction = [code: number, operand: number, skipIfTrue?: number, skipIfFalse?: number];
/** Holds when the word at `at` is one of `is`, or none of `isNot`. */
type Test = { at: number; mask?: number } & ({ is: number[] } | { isNot: number[] });

/** Fails the call if every test holds, and goes on to the next rule otherwise. */
function refuse(errno: number, calls: number[], ...tests: Test[]): Instruction[] {
  const rule: Instruction[] = [[RETURN, FAIL_WITH | errno]];
  for (const test of [{ at: CALL, is: calls } as Test, ...tests].toReversed()) {
    const values = "is" in test ? test.is : test.isNot;
    const jumps = values.map((value, index): Instruction => {
      const later = values.length - 1 - index;
      return "is" in test ? [IF_EQUAL, value, later, later ? 0 : rule.length] : [IF_EQUAL, value, later + rule.length];
    });
    const masking: Instruction[] = test.mask ? [[AND, test.mask]] : [];
    rule.unshift([LOAD, test.at], ...masking, ...jumps);
  }
  return rule;
}

export function filterFor(processor: Processor, open: { network: boolean; unixSockets: boolean }): Uint8Array {
  const { EACCES, ENOSYS, EPERM } = constants.errno;
  const { audit, ioctl, socket, socketpair, setrlimit, prlimit, addKey } = PROCESSORS[processor];
  const program: Instruction[] = [
    // The calls of a 32-bit program have other numbers.
    [LOAD, ARCHITECTURE],
    [IF_EQUAL, audit, 0, 2],
    [LOAD, CALL],
    [IF_AT_LEAST, X32_CALLS, 0, 1],
    [RETURN, KILL],
    // io_uring makes sockets unseen by this filter. The other three calls reach the kernel's key rings.
    ...refuse(ENOSYS, [IO_URING_SETUP, addKey, addKey + 1, addKey + 2]),
    ...refuse(EPERM, [ioctl], { at: argument(1), is: [TIOCSTI, TIOCLINUX] }),
    // The mark stays, and no limit is set on another process, which a limit can kill.
    ...refuse(EPERM, [setrlimit], { at: argument(0), is: [RLIMIT_LOCKS] }),
    ...[argument(2), argument(2) + 4].flatMap((at) => [
      ...refuse(EPERM, [prlimit], { at, isNot: [0] }, { at: argument(0), isNot: [0] }),
      ...refuse(EPERM, [prlimit], { at, isNot: [0] }, { at: argument(1), is: [RLIMIT_LOCKS] }),
    ]),
  ];
  if (!open.network)
    program.push(...refuse(EACCES, [socket, socketpair], { at: argument(0), isNot: [AF_UNIX, AF_NETLINK] }));
  if (!open.unixSockets) {
    program.push(...refuse(EACCES, [socket], { at: argument(0), is: [AF_UNIX] }));
    // One of a pair of datagram sockets can still send to any address.
    const connected = [SOCK_STREAM, SOCK_SEQPACKET];
    program.push(...refuse(EACCES, [socketpair], { at: argument(1), mask: SOCK_TYPE_MASK, isNot: connected }));
  }
  program.push([RETURN, ALLOW]);
  const words = program.flatMap(([code, operand, yes = 0, no = 0]) => [code | (yes << 16) | (no << 24), operand]);
  return new Uint8Array(Uint32Array.from(words).buffer);
}
