import { codeOf, Failure, messageOf } from "../../base/failure.ts";
import { Declined } from "../failure.ts";

// biome-ignore format: grouped by subject
type Code =
  | "INVALID_PATH" | "INVALID_PARAMS" | "INVALID_BASE64" | "INTEGRITY_FAILURE" | "DUPLEX_REQUIRED"
  | "NOT_FOUND" | "PARENT_NOT_FOUND" | "IS_DIRECTORY" | "IS_FILE" | "NOT_FILE" | "UNSUPPORTED_FILE_TYPE"
  | "PERMISSION_DENIED" | "SYMLINK_REDIRECT" | "SYMLINK_TARGET_DENIED" | "HARDLINK_TARGET_DENIED"
  | "CANONICAL_PATH_CHANGED" | "EXISTS_NO_OVERWRITE" | "FILE_TOO_LARGE" | "TREE_TOO_LARGE" | "READ_ERROR" | "WRITE_ERROR";

/** A transfer's failure, with upstream's code. */
export function failed(code: Code, message: string, canonicalPath?: string): Declined {
  return new Declined(code, message, { canonicalPath });
}

export function identityChanged(path: string): Declined {
  return failed("CANONICAL_PATH_CHANGED", "filesystem identity differs from the authorized target", path);
}

/** A system's error in upstream's terms. Any other passes through. */
export function asFileFailure(error: unknown, otherwise: Code): unknown {
  const code = codeOf(error);
  if (error instanceof Failure || !code) return error;
  if (code === "EACCES" || code === "EPERM") return failed("PERMISSION_DENIED", messageOf(error));
  return failed(code === "ENOENT" && otherwise === "READ_ERROR" ? "NOT_FOUND" : otherwise, messageOf(error));
}
