import type { Database } from "bun:sqlite";
import {
  closeSync,
  fchmodSync,
  fsync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { Failure } from "../../base/failure.ts";
import { Directory } from "../../ffi/directory.ts";
import { realPath } from "../../ffi/real-path.ts";
import type { Pace } from "../pace.ts";
import { toBytePath } from "../paths.ts";

/** Up to this size, contents are rows of the database. Larger ones are files, which can be clones. */
const ROW_BYTES = 64 * 1024;
const PAGE = 200;
const DRAFT = "draft";
/** Shared, so it is never held across an await. */
const chunk = Buffer.allocUnsafe(1024 * 1024);

export interface Content {
  hash: string;
  size: number;
}

const hashOf = (bytes: Uint8Array): string => Bun.CryptoHasher.hash("sha256", bytes, "hex");

function flush(fd: number): Promise<void> {
  return new Promise((resolve, reject) => fsync(fd, (error) => (error ? reject(error) : resolve())));
}

/** The contents of files, each kept once under its SHA-256. */
export class Blobs {
  private readonly path: string;

  constructor(
    private readonly db: Database,
    storePath: string,
    private readonly pace: Pace,
  ) {
    this.path = join(storePath, "objects");
  }

  totalBytes(): number {
    return this.db.query<{ bytes: number }, []>("SELECT bytes FROM totals").get()?.bytes ?? 0;
  }

  /** Keeps the first `size` bytes of an open file. Undefined if that would take the store over `maxTotalBytes`. */
  async keep(fd: number, size: number, maxTotalBytes: number): Promise<Content | undefined> {
    const bytes = size <= ROW_BYTES ? chunk.subarray(0, readSync(fd, chunk, 0, size, 0)) : null;
    const seen = bytes ? { hash: hashOf(bytes), size: bytes.length } : await this.stream(fd, size);
    if (this.db.query("SELECT 1 FROM blobs WHERE hash = ?").get(seen.hash)) return seen;
    if (this.totalBytes() + size > maxTotalBytes) return undefined;
    const kept = bytes ? seen : await this.keepAsFile(fd, size);
    this.db.query("INSERT OR IGNORE INTO blobs VALUES (?, ?, ?)").run(kept.hash, kept.size, bytes);
    return kept;
  }

  read({ hash }: Content): Uint8Array {
    return this.row(hash) ?? readFileSync(join(this.path, hash));
  }

  /** Makes a new file with these contents, checked and on the disk. `finish` may set its mode. */
  async copyOut(content: Content, directory: Directory, name: string, finish: (fd: number) => void): Promise<void> {
    using open = new DisposableStack();
    const bytes = this.row(content.hash);
    let copy: { fd: number; hash: string };
    if (bytes) {
      copy = { fd: open.adopt(directory.create(name), closeSync), hash: hashOf(bytes) };
      writeFileSync(copy.fd, bytes);
    } else {
      const source = open.adopt(openSync(join(this.path, content.hash), "r"), closeSync);
      copy = await this.copy(source, content.size, directory, name, open);
    }
    if (copy.hash !== content.hash) throw new Failure("invalid_file", "its stored copy is damaged");
    finish(copy.fd);
    await flush(copy.fd);
  }

  /** Removes all contents but these. */
  async sweep(wanted: ReadonlySet<string>, commit: () => void): Promise<void> {
    const query = this.db.query<{ hash: string }, [string]>(
      `SELECT hash FROM blobs WHERE hash > ? ORDER BY hash LIMIT ${PAGE}`,
    );
    for (let page = query.all(""); page.length > 0; page = query.all(page.at(-1)?.hash ?? "")) {
      for (const { hash } of page) {
        if (!wanted.has(hash)) this.db.query("DELETE FROM blobs WHERE hash = ?").run(hash);
        await this.pace.step();
      }
    }
    // The rows go first: a file without a row is only waste.
    commit();
    mkdirSync(this.path, { recursive: true, mode: 0o700 });
    for (const name of readdirSync(this.path)) if (!wanted.has(name)) await Bun.file(join(this.path, name)).delete();
  }

  /** Null for contents that are a file. */
  private row(hash: string): Uint8Array | null {
    const row = this.db
      .query<{ bytes: Uint8Array | null }, [string]>("SELECT bytes FROM blobs WHERE hash = ?")
      .get(hash);
    if (!row) throw new Failure("not_found", "its stored copy is gone");
    return row.bytes;
  }

  /** It is named by the hash of the copy, since the original may be changing. */
  private async keepAsFile(source: number, size: number): Promise<Content> {
    mkdirSync(this.path, { recursive: true, mode: 0o700 });
    using open = new DisposableStack();
    const removeDraft = (): void => rmSync(join(this.path, DRAFT), { force: true });
    removeDraft();
    open.defer(removeDraft);
    const objects = open.use(Directory.open(toBytePath(realPath(this.path))));
    const { fd, ...content } = await this.copy(source, size, objects, DRAFT, open);
    fchmodSync(fd, 0o600);
    await flush(fd);
    objects.rename(DRAFT, content.hash);
    return content;
  }

  private async copy(
    source: number,
    size: number,
    directory: Directory,
    name: string,
    open: DisposableStack,
  ): Promise<Content & { fd: number }> {
    const cloned = directory.clone(source, name);
    const fd = open.adopt(cloned ? directory.read(name) : directory.create(name), closeSync);
    return { fd, ...(await (cloned ? this.stream(fd, Number.POSITIVE_INFINITY) : this.stream(source, size, fd))) };
  }

  private async stream(source: number, maxBytes: number, target?: number): Promise<Content> {
    const hasher = new Bun.CryptoHasher("sha256");
    for (let size = 0; ; ) {
      const bytes = chunk.subarray(0, readSync(source, chunk, 0, Math.min(chunk.length, maxBytes - size), size));
      if (bytes.length === 0) return { hash: hasher.digest("hex"), size };
      hasher.update(bytes);
      if (target !== undefined) writeFileSync(target, bytes);
      size += bytes.length;
      await this.pace.step();
    }
  }
}
