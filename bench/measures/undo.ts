import type { Measure } from "../measure.ts";

export default (async () => []) satisfies Measure;
