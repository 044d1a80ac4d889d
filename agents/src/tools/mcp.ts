// Turns an MCP server's tool into a Strands tool, whichever way the server is reached.

import { FunctionTool, ImageBlock, type JSONValue, TextBlock, type Tool } from "@strands-agents/sdk";
import { z } from "zod";
import { cutMiddle, hashOf, messageOf } from "../base/text.js";
import { type Jail, TOOL_CLIENT } from "../jail/jail.js";
import { jsonOrThrow } from "../jail/results.js";

export const Definition = z.object({
  name: z.string(),
  description: z.string().nullish(),
  inputSchema: z.record(z.string(), z.unknown()).optional(),
});
export type Definition = z.infer<typeof Definition>;

export const ToolResult = z.object({
  content: z.array(z.record(z.string(), z.unknown())).default([]),
  structuredContent: z.unknown().optional(),
  isError: z.boolean().nullish(),
});
export type ToolResult = z.infer<typeof ToolResult>;

function imageOf({ type, mimeType, data }: Record<string, unknown>): ImageBlock | undefined {
  const format = (["png", "jpeg", "gif", "webp"] as const).find((each) => mimeType === `image/${each}`);
  if (type !== "image" || !format) return undefined;
  return new ImageBlock({ format, source: { bytes: Buffer.from(`${data}`, "base64") } });
}

export function textOfResult({ content, structuredContent }: ToolResult): string {
  const texts = content.map((block) => {
    if (block.type === "text") return `${block.text}`;
    return block.type === "image" ? "[an image]" : JSON.stringify(block);
  });
  return cutMiddle(texts.join("\n") || JSON.stringify(structuredContent) || "[no output]", 100_000);
}

/** A name that providers would refuse is shortened, and gets a hash so that it stays unique. */
function usableName(name: string): string {
  if (/^[A-Za-z_][\w-]{0,63}$/.test(name)) return name;
  return `${name.replace(/^[^A-Za-z]|[^\w-]/g, "_").slice(0, 55)}_${hashOf(name).slice(0, 8)}`;
}

export function toolFrom(
  name: string,
  definition: Definition,
  call: (input: unknown, signal: AbortSignal) => Promise<ToolResult>,
): Tool {
  return new FunctionTool({
    name: usableName(name),
    description: definition.description || definition.name,
    inputSchema: definition.inputSchema,
    callback: async (input, { cancelSignal }) => {
      const result = await call(input ?? {}, cancelSignal);
      if (result.isError) throw new Error(textOfResult(result));
      const images = result.content.flatMap((block) => imageOf(block) ?? []);
      return [new TextBlock(textOfResult(result)), ...images] as unknown as JSONValue;
    },
  });
}

/** The tools of the jail's brokered servers. Their calls pass the same rules as the agent's commands. */
export async function brokeredTools(jail: Jail, problems: string[], signal: AbortSignal): Promise<Tool[]> {
  const ask = async (request: object, until: AbortSignal) => {
    const ran = await jail.run(TOOL_CLIENT, { stdin: JSON.stringify(request), signal: until });
    const answer = jsonOrThrow(ran) as { result?: unknown; error?: string };
    if (answer.error) throw new Error(answer.error);
    return answer.result;
  };
  const tools: Tool[] = [];
  for (const server of jail.servers) {
    try {
      for (const definition of z.array(Definition).parse(await ask({ server }, signal))) {
        const call = async (input: unknown, until: AbortSignal) =>
          ToolResult.parse(await ask({ server, tool: definition.name, arguments: input }, until));
        tools.push(toolFrom(`${server}__${definition.name}`, definition, call));
      }
    } catch (error) {
      problems.push(`The MCP server ${server} cannot be used: ${messageOf(error)}`);
    }
  }
  return tools;
}
