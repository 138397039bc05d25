import type { Config } from "./gateway.ts";
import type { Operator } from "./operator.ts";

export interface ToolCall {
  name: string;
  arguments: Record<string, unknown>;
}

/** A call, or a function that makes one from the results so far. */
export type Step = ToolCall | ((results: string[]) => ToolCall);

export interface ChatMessage {
  role: string;
  content?: string | { type: string; text?: string }[] | null;
}

interface ChatRequest {
  messages: ChatMessage[];
  tools?: { function: { name: string } }[];
}

export interface Transcript {
  /** The text that the agent got back from each call, in order. */
  results: string[];
  /** How long each took, from the model's call until the model had the result. */
  durationsMs: number[];
  /** The names of the tools that it was offered. */
  tools: string[];
  /** The whole conversation as the model last saw it, images included. */
  messages: ChatMessage[];
}

/** The agent's `exec` tool, aimed at a node by display name or id. */
export function execCall(node: string, command: string, extra: Record<string, unknown> = {}): ToolCall {
  return { name: "exec", arguments: { command, host: "node", node, ...extra } };
}

/** A call of a tool that the agent is not shown until it searches for it, as a plugin's are. */
export function deferredCall(id: string, args: Record<string, unknown>): ToolCall {
  return { name: "tool_call", arguments: { id, args } };
}

/** Stands in for the language model, on loopback, so that the real agent makes the tool calls we choose. */
export class ScriptedModel {
  /** By a marker in the user's message, so that turns may overlap. */
  private readonly turns = new Map<string, { steps: Step[]; transcript: Transcript; calledAt?: number }>();
  private readonly server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: async (request) => this.complete((await request.json()) as ChatRequest),
  });

  /** For `startGateway`. */
  get config(): Config {
    const baseUrl = `http://127.0.0.1:${this.server.port}/v1`;
    const models = [{ id: "script", name: "script", input: ["text", "image"] }];
    return {
      models: { providers: { scripted: { baseUrl, api: "openai-completions", apiKey: "unused", models } } },
      agents: { defaults: { model: { primary: "scripted/script" } } },
      tools: { exec: { host: "node" } },
    };
  }

  /** One turn of the real agent, in which it makes these calls one after another. */
  async runTurn(operator: Operator, steps: Step[], timeoutMs?: number): Promise<Transcript> {
    const marker = crypto.randomUUID();
    const transcript: Transcript = { results: [], durationsMs: [], tools: [], messages: [] };
    this.turns.set(marker, { steps, transcript });
    try {
      await operator.agentTurn(`Follow script ${marker}.`, timeoutMs);
      return transcript;
    } finally {
      this.turns.delete(marker);
    }
  }

  stop(): Promise<void> {
    return this.server.stop(true);
  }

  private complete({ messages, tools = [] }: ChatRequest): Response {
    const textsOf = (role: string): string[] => messages.filter((message) => message.role === role).map(textOf);
    const asked = textsOf("user").join("\n");
    const turn = [...this.turns].find(([marker]) => asked.includes(marker))?.[1];
    // Requests without tools are the Gateway's own, such as for a session's title.
    if (!turn || tools.length === 0) return stream({ content: "Done." }, "stop");
    const results = textsOf("tool");
    if (turn.calledAt !== undefined)
      turn.transcript.durationsMs[results.length - 1] = performance.now() - turn.calledAt;
    turn.calledAt = undefined;
    Object.assign(turn.transcript, { results, messages, tools: tools.map((tool) => tool.function.name) });
    const step = turn.steps[results.length];
    if (!step) return stream({ content: "Done." }, "stop");
    const call = typeof step === "function" ? step(results) : step;
    const invocation = { name: call.name, arguments: JSON.stringify(call.arguments) };
    const toolCall = { index: 0, id: `call${results.length}`, type: "function", function: invocation };
    turn.calledAt = performance.now();
    return stream({ tool_calls: [toolCall] }, "tool_calls");
  }
}

function textOf({ content }: ChatMessage): string {
  return Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : (content ?? "");
}

function stream(delta: object, finishReason: string): Response {
  const chunk = (choice: object): string =>
    JSON.stringify({ id: "scripted", object: "chat.completion.chunk", choices: [{ index: 0, ...choice }] });
  const events = [
    chunk({ delta: { role: "assistant", ...delta } }),
    chunk({ delta: {}, finish_reason: finishReason }),
    "[DONE]",
  ];
  const body = events.map((data) => `data: ${data}\n\n`).join("");
  return new Response(body, { headers: { "content-type": "text/event-stream" } });
}
