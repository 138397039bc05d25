import * as z from "zod/mini";
import { check } from "../../base/schema.ts";
import type { Judge } from "../../exec/judge.ts";
import type { Invocation } from "../command.ts";

const CACHE_MS = 90_000;
const binsSchema = z.object({ bins: z.array(z.string()) });

/** The programs that the Gateway's skills need, which `autoAllowSkills` lets run unlisted. */
export class SkillBins {
  /** By connection, so that one Gateway's skills are never trusted for another. */
  private readonly cache = new WeakMap<object, { bins: string[]; expires: number }>();

  constructor(private readonly judge: Judge) {}

  async trustedBy(agentId: string | undefined, { connection, signal }: Invocation): Promise<string[]> {
    const { document } = await this.judge.state.approvals.read(signal);
    if (!this.judge.policy(document, agentId).autoAllowSkills.value) return [];
    const cached = this.cache.get(connection);
    if (cached && cached.expires > performance.now()) return cached.bins;
    const reply = check(binsSchema, await connection.request("skills.bins", {}, { signal }).catch(() => undefined));
    if (!reply.ok) return [];
    this.cache.set(connection, { bins: reply.value.bins, expires: performance.now() + CACHE_MS });
    return reply.value.bins;
  }
}
