import { join } from "node:path";

/** The processes whose use of the code is recorded, the most important first. */
export const ORDERS = ["node-host", "app-behind-host", "app-as-node"] as const;

export const orderPath = (name: (typeof ORDERS)[number]): string => join(import.meta.dir, `${name}.order`);
