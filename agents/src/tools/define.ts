import { FunctionTool, type JSONSchema, type Tool, type ToolContext } from "@strands-agents/sdk";
import type { z } from "zod";
import { describeIssues, inputSchemaOf } from "../base/json.js";

/**
 * Gives a function that makes the tool for one agent, to which `owner` belongs. Strands' own `tool` would convert
 * the schema again each time, which for all tools takes longer than starting a jail.
 */
export function defineTool<Owner, Input>(spec: {
  name: string;
  description: string;
  input: z.ZodType<Input>;
  call(owner: Owner, input: Input, context: ToolContext): Promise<string>;
}): (owner: Owner) => Tool {
  const inputSchema = { ...inputSchemaOf(spec.input), additionalProperties: false };
  return (owner) =>
    new FunctionTool({
      name: spec.name,
      description: spec.description,
      inputSchema: inputSchema as JSONSchema,
      callback: (input, context) => {
        const parsed = spec.input.safeParse(input);
        if (!parsed.success) throw new Error(describeIssues(parsed.error));
        return spec.call(owner, parsed.data, context);
      },
    });
}
