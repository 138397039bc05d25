import { parseDocument } from "../../src/policy/document.ts";
import { ApprovalsStore } from "../../src/state/approvals/store.ts";
import { Product } from "./harness/product.ts";
import { scratchDir } from "./scratch.ts";

/** The compiled binaries in a new, empty home. Hold it with `await using`. */
export function newProduct(env: Record<string, string | undefined> = {}): Product {
  return new Product(scratchDir(), env);
}

export async function withApprovals<T>(product: Product, use: (store: ApprovalsStore) => Promise<T>): Promise<T> {
  const store = new ApprovalsStore(product.profile, product.env);
  try {
    return await use(store);
  } finally {
    store.close();
  }
}

/** Replaces the policy, given as `{ defaults, agents }`, and keeps the socket's path and token. */
export async function setPolicy(product: Product, policy: object): Promise<void> {
  const parsed = parseDocument(JSON.stringify({ version: 1, ...policy }));
  if (!parsed.ok) throw new Error(parsed.problem);
  await withApprovals(product, (store) =>
    store.update(({ document }, save) => save({ ...parsed.value, socket: document.socket })),
  );
}
