import type { Table } from "../objc/table.ts";
import { Foundation } from "./foundation.ts";
import { ObjC } from "./objc.ts";

/** For the checks against the SDK and against the running system. */
export const FRAMEWORKS: readonly { framework: string; table: Table }[] = [Foundation, ObjC];
