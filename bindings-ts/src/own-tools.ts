// For a program that connects to MCP servers itself, and wants their calls under a shell's policy.

import type { OutcomeWord } from "./addon.js";
import { fields, isObject, mustBe, text } from "./validate.js";

export interface ToolCall {
  server: string;
  tool: string;
  /** JSON data. */
  arguments?: Record<string, unknown>;
}

/** Makes the call. It gets a copy of the arguments as they were authorized, and a signal that ends the call. */
export type PerformToolCall<Result> = (
  authorized: Record<string, unknown>,
  signal: AbortSignal,
) => Result | Promise<Result>;

/** An entry of an mcp.json, with its variables expanded and its paths absolute. It may hold secrets. */
export type ResolvedMcpServer = {
  /** Globs. If this is present, no other tool may be offered. */
  onlyTools?: string[];
  hiddenTools: string[];
  warnings: string[];
} & (
  | { command: string; args: string[]; env: Record<string, string>; cwd: string }
  | { url: string; headers: Record<string, string> }
);

const knownFields = fields<ToolCall>({ server: text, tool: text, arguments: mustBe("an object", isObject) });

export function validateToolCall(call: ToolCall): void {
  knownFields(call, "call");
  text(call.server, "call.server");
  text(call.tool, "call.tool");
}

/** `isError` and `task` are where MCP's results say so. */
export function outcomeOf(result: unknown): OutcomeWord {
  if (!isObject(result)) return "succeeded";
  if (result.isError) return "failed";
  return result.task ? "started-task" : "succeeded";
}
