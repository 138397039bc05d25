import * as z from "zod/mini";
import { codeOf, messageOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import { checkJson } from "../base/schema.ts";
import type { Caller, Executor } from "../exec/executor.ts";
import {
  inputSchema,
  MAX_EXEC_REQUEST_BYTES,
  type Outcome,
  outcomeOf,
  type Progress,
  querySchema,
  type RunError,
  runErrorOf,
} from "../exec/outcome.ts";
import type { AskOwner } from "../exec/prompt.ts";
import { EnvelopeVerifier, envelopeSchema, secretsEqual, type Verification } from "../ipc/envelope.ts";
import type { Claim } from "../ipc/keeper.ts";
import { type Admit, type Call, type Listener, type Refusal as ListenerRefusal, listen } from "../ipc/listener.ts";
import { asRefusal } from "../policy/as-refusal.ts";
import { type Decision, type RunRequest, readRunRequest, runFieldsSchema } from "../policy/request.ts";
import type { Feed } from "../process/input-pipe.ts";
import type { ApprovalsStore } from "../state/approvals/store.ts";
import type { Source } from "../state/audit/record.ts";
import { namingFirstCopy } from "./first-copy.ts";

const TTL_MS = 10_000;
/** More than can be served within one TTL. */
const MAX_LIVE_NONCES = 65_536;
const DECISIONS: readonly Decision[] = ["allow-once", "allow-always", "deny"];

const optionalText = z.nullish(z.string());

const execMessageSchema = z.extend(envelopeSchema, { type: z.enum(["exec", "query"]) });
const promptMessageSchema = z.object({
  type: z.literal("request"),
  id: z.string(),
  token: z.string(),
  request: z.object({
    command: z.string(),
    cwd: optionalText,
    ask: optionalText,
    agentId: optionalText,
    resolvedPath: optionalText,
    sessionKey: optionalText,
    allowedDecisions: z.nullish(z.array(z.unknown())),
  }),
});
const messageSchema = z.discriminatedUnion("type", [execMessageSchema, promptMessageSchema, inputSchema]);
const flag = z.optional(z.boolean());
const requestSchema = z.extend(runFieldsSchema, { stream: flag, stdin: flag, tellWait: flag });

type ExecMessage = z.infer<typeof execMessageSchema>;

const invalid = (reason: string, message: string): RunError => ({ code: "INVALID_REQUEST", reason, message });
const unreadable = (detail: string): RunError => ({ ...invalid("json", "invalid payload"), detail });

const ERRORS: Record<
  Exclude<Verification, "ok"> | Exclude<ListenerRefusal, "foreign-user" | "not-admitted">,
  RunError
> = {
  expired: invalid("ttl", "expired request"),
  "bad-signature": invalid("hmac", "invalid auth"),
  replayed: invalid("replay", "replayed request"),
  "too-large": invalid("too-large", `request larger than ${MAX_EXEC_REQUEST_BYTES} bytes`),
  "not-utf8": unreadable("The request is not valid UTF-8."),
  idle: invalid("idle", "request not completed in time"),
  busy: { code: "UNAVAILABLE", reason: "busy", message: "The app is busy. Nothing ran; try again." },
};

const execReply = (id: string, outcome: Outcome<unknown>) => JSON.stringify({ type: "exec-res", id, ...outcome });
const decisionReply = (id: string, decision: Decision) => JSON.stringify({ type: "decision", id, decision });

function refusalReply(reason: ListenerRefusal, cause: unknown): string {
  if (reason === "foreign-user") return decisionReply(crypto.randomUUID(), "deny");
  return execReply("", { ok: false, error: reason === "not-admitted" ? runErrorOf(asRefusal(cause)) : ERRORS[reason] });
}

/** Serves upstream's `exec` and `request` messages, and our `query` and `input`, on the exec socket. */
export class ExecServer {
  private readonly verifier = new EnvelopeVerifier({ ttlMs: TTL_MS, maxLiveNonces: MAX_LIVE_NONCES });
  private readonly inputs = new Map<string, Feed>();

  constructor(
    private readonly approvals: ApprovalsStore,
    private readonly executor: Executor,
    private readonly ask: AskOwner,
    private readonly admit: Admit,
  ) {}

  async listen(): Promise<Listener & Claim> {
    const { defaultSocketPath } = this.approvals;
    // Listening all the same lets every caller learn why it is refused, and lets a repair take effect at once.
    let path = await this.storedPath(defaultSocketPath);
    let listener = await this.listenAt(path);
    let stopped = false;
    return {
      paths: () => [defaultSocketPath, ...listener.paths()],
      restore: async () => {
        const restored = await listener.restore();
        // A state directory that was replaced may hold a document that sends the clients elsewhere.
        const wanted = await this.storedPath(path);
        if (stopped || wanted === path) return restored;
        const old = listener;
        listener = await this.listenAt(wanted);
        path = wanted;
        await old.stop();
        return true;
      },
      stop() {
        stopped = true;
        return listener.stop();
      },
    };
  }

  private async storedPath(otherwise: string): Promise<string> {
    try {
      return (await this.approvals.socket()).path;
    } catch (error) {
      log.error(messageOf(error));
      return otherwise;
    }
  }

  private async listenAt(path: string): Promise<Listener & Claim> {
    const { admit } = this;
    const serve = this.serve.bind(this);
    try {
      const listener = listen({ path, maxRequestBytes: MAX_EXEC_REQUEST_BYTES, admit, refusal: refusalReply, serve });
      log.info(`Listening on ${path}`);
      return listener;
    } catch (error) {
      throw codeOf(error) === "lease_held" ? await namingFirstCopy(path, error) : error;
    }
  }

  private async serve(line: string, call: Call): Promise<string | undefined> {
    const message = checkJson(messageSchema, line);
    if (!message.ok) {
      // Upstream closes in silence, and its clients expect no more.
      log.warn(`Dropped a message on the exec socket: ${message.problem}`);
      return undefined;
    }
    const { value } = message;
    if (value.type === "request") return this.prompt(value, call.signal);
    if (value.type === "input")
      return JSON.stringify({
        open: (await this.inputs.get(value.id)?.(Buffer.from(value.base64, "base64"))) ?? false,
      });
    return execReply(value.id, await this.exec(value, call));
  }

  private async exec(envelope: ExecMessage, { peer, signal, send, takeTurn }: Call): Promise<Outcome<unknown>> {
    let verification: Verification;
    try {
      verification = this.verifier.verify(envelope, (await this.approvals.socket(signal)).token);
    } catch (error) {
      return { ok: false, error: runErrorOf(asRefusal(error)) };
    }
    const { audit } = this.executor;
    const source: Source = { origin: "socket", peer: peer.pid ? `pid ${peer.pid}` : undefined };
    const turnAway = (error: RunError): Outcome<unknown> => {
      audit.refused(source, error.message);
      return { ok: false, error };
    };
    if (verification !== "ok") return turnAway(ERRORS[verification]);
    if (envelope.type === "query") {
      const query = checkJson(querySchema, envelope.requestJson);
      if (!query.ok) return turnAway(unreadable(query.problem));
      return outcomeOf(() => this.executor.answer(query.value, signal));
    }
    const fields = checkJson(requestSchema, envelope.requestJson);
    if (!fields.ok) return turnAway(unreadable(fields.problem));
    const { command, cwd, agentId, runId, sessionKey, stream, stdin, tellWait } = fields.value;
    // Our node host always names the run, and upstream's a session.
    source.origin = runId || (sessionKey && sessionKey !== "cli") ? "node-host" : "cli";
    const read = (): RunRequest => {
      try {
        const request = readRunRequest(fields.value);
        return stdin ? { ...request, command: { ...request.command, feedsInput: true } } : request;
      } catch (error) {
        audit.refused(
          { ...source, command, cwd: cwd ?? undefined, agent: agentId ?? undefined, session: sessionKey ?? undefined },
          error,
        );
        throw error;
      }
    };

    const tell = (progress: Progress): Promise<void> => send(JSON.stringify(progress));
    // That the caller has gone is learnt from the signal.
    const mention = (progress: Progress): void => void tell(progress).catch(() => {});
    const id = crypto.randomUUID();
    const caller: Caller = { source, signal, takeTurn };
    if (stream) caller.onOutput = (name, bytes) => tell({ type: "exec-out", stream: name, base64: bytes.toBase64() });
    if (tellWait) caller.onWait = () => mention({ type: "exec-wait" });
    if (stdin)
      caller.onInput = (feed) => {
        this.inputs.set(id, feed);
        mention({ type: "exec-in", id });
      };
    return outcomeOf(async () => {
      const payload = await this.executor.run(read(), caller).finally(() => this.inputs.delete(id));
      return stream ? { ...payload, stdout: "", stderr: "" } : payload;
    });
  }

  /** Only asks. Without an answer there is no reply, so that the client cannot take it for a denial. */
  private async prompt(
    { id, token, request }: z.infer<typeof promptMessageSchema>,
    signal: AbortSignal,
  ): Promise<string | undefined> {
    const offered = DECISIONS.filter((decision) => request.allowedDecisions?.includes(decision));
    const byDefault = DECISIONS.filter((decision) => decision !== "allow-always" || request.ask !== "always");
    const choices = offered.length > 0 ? offered : byDefault;
    try {
      if (!secretsEqual(token, (await this.approvals.socket(signal)).token)) return decisionReply(id, "deny");
      const decision = await this.ask(
        {
          command: request.command,
          cwd: request.cwd || undefined,
          programs: request.resolvedPath ? [request.resolvedPath] : [],
          agentId: request.agentId || undefined,
          sessionKey: request.sessionKey || undefined,
          variables: [],
          choices,
        },
        signal,
      );
      return choices.includes(decision) ? decisionReply(id, decision) : undefined;
    } catch (error) {
      log.info(`A prompt ended without an answer (${codeOf(error)}).`);
      return undefined;
    }
  }
}
