import { registerHooks } from "node:module";

/** Rewrites upstream's modules in memory as Node loads them. The installed files stay as published. */
export function patchOnLoad(rewrite) {
  registerHooks({
    load(url, context, loadNext) {
      const module = loadNext(url, context);
      if (!/\/openclaw\/dist\/[^/]+\.mjs$/.test(url)) return module;
      return { ...module, source: rewrite(String(module.source), url) };
    },
  });
}
