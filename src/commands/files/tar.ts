// The POSIX tar format. Bun's own writer keeps neither modes nor empty folders.

const BLOCK = 512;
const NAME_BYTES = 100;

export const END_OF_TAR = Buffer.alloc(2 * BLOCK);

export interface Member {
  /** A folder's ends in a slash. */
  name: string;
  mode: number;
  modifiedMs: number;
  content?: Buffer;
}

function blocks({ name, mode, modifiedMs, content = Buffer.alloc(0) }: Member, type: "0" | "5" | "x"): Buffer[] {
  const header = Buffer.alloc(BLOCK);
  const octal = (value: number, at: number, digits: number): number =>
    header.write(value.toString(8).padStart(digits, "0"), at);
  header.write(name, 0, NAME_BYTES);
  octal(mode & 0o777, 100, 7);
  octal(0, 108, 7);
  octal(0, 116, 7);
  octal(content.length, 124, 11);
  octal(Math.floor(modifiedMs / 1000), 136, 11);
  header.write(`        ${type}`, 148);
  header.write("ustar\u000000", 257);
  octal(
    header.reduce((sum, byte) => sum + byte),
    148,
    6,
  );
  header[154] = 0;
  return [header, content, Buffer.alloc(-content.length & (BLOCK - 1))];
}

/** The record starts with its own length, digits included. */
function pathRecord(name: string): Buffer {
  const rest = ` path=${name}\n`;
  const bytes = Buffer.byteLength(rest);
  return Buffer.from(`${bytes + String(bytes + String(bytes).length).length}${rest}`);
}

export function tarMember(member: Member): Buffer {
  const { name } = member;
  const isLong = Buffer.byteLength(name) > NAME_BYTES;
  const extension = isLong ? blocks({ ...member, name: "PaxHeader", content: pathRecord(name) }, "x") : [];
  const short = isLong ? { ...member, name: "long-name" } : member;
  return Buffer.concat([...extension, ...blocks(short, name.endsWith("/") ? "5" : "0")]);
}
