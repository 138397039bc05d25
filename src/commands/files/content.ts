import { read } from "node:fs";
import { extname } from "node:path";
import { promisify } from "node:util";
import { wordSet } from "../../base/word-set.ts";
import { failed } from "./replies.ts";

export const MIB = 1024 * 1024;
/** Upstream's limits for what travels in one frame. */
export const USUAL_BYTES = 8 * MIB;
export const MAX_BYTES = 16 * MIB;
const SNIFFED_BYTES = 8192;

const readAsync = promisify(read);

/** A file's content in pieces of at most 1 MiB. Its size may have changed since it was looked at. */
export async function* chunksOf(fd: number, maxBytes: number, signal: AbortSignal): AsyncGenerator<Buffer> {
  const buffer = Buffer.allocUnsafe(Math.min(MIB, maxBytes + 1));
  for (let size = 0; ; ) {
    signal.throwIfAborted();
    const { bytesRead } = await readAsync(fd, buffer, 0, buffer.length, size);
    if (bytesRead === 0) return;
    size += bytesRead;
    if (size > maxBytes) throw failed("FILE_TOO_LARGE", "file grew beyond the authorized byte limit");
    yield Buffer.from(buffer.subarray(0, bytesRead));
  }
}

/** Off the thread. */
export async function sha256Of(bytes: Uint8Array<ArrayBuffer>): Promise<string> {
  return new Uint8Array(await crypto.subtle.digest("SHA-256", bytes)).toHex();
}

/** Bun knows many more, but takes source files such as .rs and .sh for types that the agent is not shown as text. */
const TYPED_BY_BUN = wordSet(`.avif .gif .heic .heif .jpeg .jpg .png .svg .webp .mp3 .ogg .oga .mov .mp4 .webm .pdf
  .json .zip .gz .tar .7z .doc .docx .ppt .pptx .xls .xlsx .css .csv .htm .html .js .md .tsv .txt`);
const TYPES: Record<string, string | undefined> = {
  ...Object.fromEntries([".cfg", ".conf", ".env", ".ini", ".log"].map((extension) => [extension, "text/plain"])),
  ".bmp": "image/bmp",
  ".flac": "audio/flac",
  ".wav": "audio/wav",
  ".xml": "text/xml",
  ".yaml": "application/yaml",
  ".yml": "application/yaml",
};
/** Those that the agent is shown, so that a wrong name must not decide. */
const SIGNATURES: [RegExp, string][] = [
  [/^\x89PNG\r\n/, "image/png"],
  [/^\xff\xd8\xff/, "image/jpeg"],
  [/^GIF8[79]a/, "image/gif"],
  [/^RIFF.{4}WEBP/s, "image/webp"],
  [/^%PDF-/, "application/pdf"],
];

export function typeByName(name: string): string | undefined {
  const extension = extname(name).toLowerCase();
  return TYPED_BY_BUN.has(extension) ? Bun.file(`name${extension}`).type.split(";")[0] : TYPES[extension];
}

export function typeOf(name: string, content: Buffer): string {
  const start = content.toString("latin1", 0, 12);
  const known = SIGNATURES.find(([signature]) => signature.test(start))?.[1] ?? typeByName(name);
  return known ?? (isText(content.subarray(0, SNIFFED_BYTES)) ? "text/plain" : "application/octet-stream");
}

function isText(sample: Buffer): boolean {
  try {
    // The sample may end within a character.
    new TextDecoder("utf-8", { fatal: true }).decode(sample, { stream: sample.length === SNIFFED_BYTES });
  } catch {
    return false;
  }
  const controls = sample.filter((byte) => byte < 32 && ![9, 10, 13].includes(byte));
  return !sample.includes(0) && controls.length * 100 <= sample.length;
}
