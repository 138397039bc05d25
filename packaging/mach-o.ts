// Every program that Bun compiles has Bun's own UUID, by which Local Network privacy tells programs apart (Apple's TN3179).
import { readFileSync, renameSync, writeFileSync } from "node:fs";

const MACH_O_64 = 0xfeedfacf;
const HEADER_BYTES = 32;
const LC_UUID = 0x1b;
const LC_CODE_SIGNATURE = 0x1d;
/** Offsets in a signature's CodeDirectory, which is big-endian. */
const DIRECTORY = { hashes: 16, hashType: 37, pageShift: 39 };
const DIRECTORY_MAGIC = 0xfade0c02;
const SHA_256 = 2;

function loadCommand(file: Buffer, type: number): number {
  for (let left = file.readUInt32LE(16), at = HEADER_BYTES; left > 0; left--, at += file.readUInt32LE(at + 4))
    if (file.readUInt32LE(at) === type) return at;
  throw new Error(`Bun's executable has no load command 0x${type.toString(16)}.`);
}

/** Bun's ad hoc signature is a hash of each page. Apple silicon runs no binary in which one is wrong. */
function rehashPageAt(file: Buffer, offset: number): void {
  const signature = file.readUInt32LE(loadCommand(file, LC_CODE_SIGNATURE) + 8);
  const directory = file.subarray(signature + file.readUInt32BE(signature + 16));
  if (directory.readUInt32BE(0) !== DIRECTORY_MAGIC || directory[DIRECTORY.hashType] !== SHA_256)
    throw new Error("Bun's executable has a signature of an unknown kind.");
  const pageBytes = 2 ** directory.readUInt8(DIRECTORY.pageShift);
  const page = Math.floor(offset / pageBytes);
  const hash = new Bun.CryptoHasher("sha256").update(file.subarray(page * pageBytes, (page + 1) * pageBytes)).digest();
  directory.set(hash, directory.readUInt32BE(DIRECTORY.hashes) + page * hash.length);
}

/** The UUID follows from the name and the CPU alone: one that changed with a release could cost the user the permission. */
export function setOwnUuid(path: string, name: string): void {
  const file = readFileSync(path);
  if (file.readUInt32LE(0) !== MACH_O_64) throw new Error(`${path} is not a Mach-O file for one CPU.`);
  const at = loadCommand(file, LC_UUID) + 8;
  const uuid = Bun.randomUUIDv5(`${name}/${file.readUInt32LE(4)}`, "url", "buffer");
  file.set(uuid, at);
  for (const edge of [at, at + uuid.length - 1]) rehashPageAt(file, edge);
  // A new file, since the kernel remembers the signature of one that it has run.
  const changed = `${path}.${process.pid}.bun-build`;
  writeFileSync(changed, file, { mode: 0o755 });
  renameSync(changed, path);
}
