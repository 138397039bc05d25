// A file's name need not be UTF-8, so a path in this folder is a string with one character for each of its bytes.

export function toBytePath(path: string): string {
  return Buffer.from(path).toString("latin1");
}

/** For people. A name that is not UTF-8 has its high bytes as `\xNN`. */
export function fromBytePath(path: string): string {
  return path.replace(/[^/]*[\x80-\xff][^/]*/g, (name) => {
    const decoded = Buffer.from(name, "latin1").toString();
    if (toBytePath(decoded) === name) return decoded;
    return name.replace(/[\x80-\xff]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16)}`);
  });
}

export function parentOf(path: string): string {
  return path.slice(0, path.lastIndexOf("/"));
}

export function nameOf(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

export function depthBelow(path: string, folder: string): number {
  return path.slice(folder.length).split("/").length - 1;
}
