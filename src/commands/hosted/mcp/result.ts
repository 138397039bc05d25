import type { CallToolResult } from "@modelcontextprotocol/client";
import { isRecord } from "../../../base/schema.ts";

const MAX_TEXT_BYTES = 1024 * 1024;
const CUT = "\n[truncated: MCP text content exceeded 1 MB]";

type Content = CallToolResult["content"];

function withTextCut(content: Content): Content {
  const bytesOf = (block: Content[number]): number => (block.type === "text" ? Buffer.byteLength(block.text) : 0);
  if (content.reduce((sum, block) => sum + bytesOf(block), 0) <= MAX_TEXT_BYTES) return content;
  let room = MAX_TEXT_BYTES - CUT.length;
  return content.flatMap((block): Content => {
    if (block.type !== "text") return [block];
    if (room < 0) return [];
    const kept = Buffer.from(block.text).subarray(0, room);
    room -= bytesOf(block);
    // As a stream, the decoder holds back a character that was cut in two.
    return [room >= 0 ? block : { ...block, text: new TextDecoder().decode(kept, { stream: true }) + CUT }];
  });
}

/** A tool's result as upstream passes it on: without text that only repeats its structured part, and with bounded text. */
export function payloadOf({ content, structuredContent, isError }: CallToolResult): object {
  const structured = isRecord(structuredContent) ? structuredContent : undefined;
  const repeated = structured && JSON.stringify(structured, null, 2);
  return {
    content: withTextCut(content.filter((block) => block.type !== "text" || block.text !== repeated)),
    structuredContent: structured,
    isError: isError || undefined,
  };
}
