/** Whether `path` is `folder` or lies beneath it. Both are absolute and normalised. */
export function isWithin(path: string, folder: string): boolean {
  return path.startsWith(folder) && (path.length === folder.length || folder === "/" || path[folder.length] === "/");
}
