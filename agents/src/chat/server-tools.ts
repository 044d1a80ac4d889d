// The tools of the terminal agent's MCP servers. A call that starts a task hands it to the tracker.

import type { Tool as ToolDefinition } from "@modelcontextprotocol/sdk/types.js";
import type { Tool } from "@strands-agents/sdk";
import { PermissionDeniedError } from "shell-execute";
import { type Fields, isRecord } from "../base/json.js";
import { cutEnd, messageOf } from "../base/text.js";
import type { Jail } from "../jail/jail.js";
import { inOurWords } from "../jail/results.js";
import { type ToolResult, toolFrom } from "../tools/mcp.js";
import type { McpServer } from "./server.js";
import { hasEnded } from "./task-file.js";
import { resultOfTask, type Tracker } from "./tracker.js";

function parsed(text: unknown): unknown {
  try {
    return JSON.parse(`${text}`);
  } catch {
    return undefined;
  }
}

function openTaskIn(result: ToolResult): string | undefined {
  for (const value of [result.structuredContent, ...result.content.map(({ text }) => parsed(text))]) {
    if (!isRecord(value) || typeof value.taskId !== "string") continue;
    return result.isError || value.status === "error" || hasEnded({ status: `${value.status}` })
      ? undefined
      : value.taskId;
  }
  return undefined;
}

export interface CallContext {
  /** Its rules, approval and audit log hold for each call. */
  jail: Jail;
  /** Without it, a call waits for its task. */
  tracker: Tracker | undefined;
  /** What the user has asked for. */
  request: string;
}

function toolOf(
  server: McpServer,
  definition: ToolDefinition,
  { jail, tracker, request }: CallContext,
): Tool {
  const { name } = definition;
  const { prefix } = server.config;
  const perform = async (input: Fields, signal: AbortSignal) => {
    const agent_id = typeof input.agent_id === "string" ? input.agent_id : undefined;
    const about = {
      tool_name: name,
      agent_id,
      arguments: input,
      original_user_message: cutEnd(request, 2000),
    };
    if (definition.execution?.taskSupport !== "required") {
      const result = await server.call(name, input, signal);
      const taskId = openTaskIn(result);
      if (taskId) await tracker?.trackIfTask(server, taskId, about);
      return result;
    }
    const task = await server.startTask(name, input, signal);
    if (!tracker) return resultOfTask(server, task.taskId, signal);
    await tracker.track(server, task.taskId, about);
    const text = `The task ${task.taskId} has started. You will be woken with its result.`;
    // `task` keeps the rules from taking the start for a success.
    return { task, content: [{ type: "text", text }] };
  };
  return toolFrom(prefix ? `${prefix}_${name}` : name, definition, (input, signal) => {
    const call = { server: server.config.name, tool: name, arguments: input as Fields };
    return jail.shell.authorizeToolCall<ToolResult>(call, perform, { signal }).catch((error) => {
      throw error instanceof PermissionDeniedError
        ? new Error(`refused: ${inOurWords(error.message)}`)
        : error;
    });
  });
}

/** A server that cannot be reached is reported, and costs only its own tools. */
export async function serverTools(
  servers: McpServer[],
  context: CallContext,
  problems: string[],
): Promise<Tool[]> {
  const lists = servers.map((server) =>
    server.tools().then(
      (definitions) => definitions.map((definition) => toolOf(server, definition, context)),
      (error) => {
        problems.push(`The MCP server ${server.config.name} cannot be used: ${messageOf(error)}`);
        return [];
      },
    ),
  );
  return (await Promise.all(lists)).flat();
}
