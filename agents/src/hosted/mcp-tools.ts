// The four tools of the MCP server, with the parameters and results of containerized-strands-agents.

import type { Tool } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import { describeIssues, inputSchemaOf, isRecord } from "../base/json.js";
import { MIB } from "../base/text.js";
import { type AskPerson, describeOfferedPrompts } from "./access.js";
import type { AgentFolder } from "./agent-folder.js";
import type { MessageData } from "./history.js";
import type { McpTasks } from "./mcp-tasks.js";
import { AgentId } from "./registry.js";
import { SendRequest } from "./send-request.js";
import type { Service } from "./service.js";

/** Clients drop the connection on a message of 10 MiB, and a result has its content twice. */
const MOST_RESULT = 2 * MIB;

export interface McpTool {
  definition: Tool;
  call(input: unknown, ask: AskPerson, signal: AbortSignal): Promise<Record<string, unknown>>;
}

function define<Input>(
  about: Omit<Tool, "inputSchema">,
  schema: z.ZodType<Input>,
  call: (input: Input, ask: AskPerson, signal: AbortSignal) => Promise<Record<string, unknown>>,
): McpTool {
  return {
    definition: { ...about, inputSchema: inputSchemaOf(schema) as Tool["inputSchema"] },
    call: async (input, ask, signal) => {
      // Models often send null or "" for a parameter that they mean to leave out.
      const given = Object.entries(isRecord(input) ? input : {}).filter(
        ([, value]) => value !== null && value !== "",
      );
      const parsed = schema.safeParse(Object.fromEntries(given));
      if (!parsed.success) throw new Error(describeIssues(parsed.error));
      return call(parsed.data, ask, signal);
    },
  };
}

function lastMessages({ history }: AgentFolder, count: number, withTools: boolean) {
  const messages: MessageData[] = [];
  let size = 0;
  for (let index = history.count() - 1; index >= 0 && (count <= 0 || messages.length < count); index--) {
    const { role, content } = history.at(index).message;
    const blocks = content.filter((block) => withTools || block.text !== undefined);
    size += Buffer.byteLength(JSON.stringify(blocks));
    if (size > MOST_RESULT) return { messages: messages.reverse(), truncated: true };
    if (blocks.length > 0) messages.push({ role, content: blocks });
  }
  return { messages: messages.reverse() };
}

export function mcpTools(service: Service, tasks: McpTasks): McpTool[] {
  const prompts = describeOfferedPrompts();
  const send = define(
    {
      name: "send_message",
      description: [
        "Give work to a long-lived agent, which has its own sandbox, workspace and history. A new agent_id makes one.",
        "This returns at once with a task. Messages run in order, and get_messages has the answer when one has ended.",
        ...(prompts.length > 0 ? ["These may be used as system_prompt_file:", ...prompts] : []),
      ].join("\n"),
      execution: { taskSupport: "optional" },
    },
    SendRequest,
    async (request, ask, signal) => {
      const { task, notes } = await service.send(request, ask, false, signal);
      tasks.follow(task.taskId, service.folderOf(request.agent_id));
      const message = ["The agent has the message, and works in the background.", ...notes].join(" ");
      return {
        status: "dispatched",
        agent_id: request.agent_id,
        taskId: task.taskId,
        taskStatus: "working",
        message,
      };
    },
  );

  const get = define(
    { name: "get_messages", description: "Read the end of an agent's conversation, and mark it as read." },
    z.strictObject({
      agent_id: AgentId,
      count: z.number().int().default(1).describe("How many messages; 0 is all"),
      include_tool_messages: z.boolean().default(false),
      auto_restart: z.boolean().default(false).describe("Start the agent if it is stopped"),
    }),
    async ({ agent_id, count, include_tool_messages, auto_restart }) => {
      const folder = service.folderOf(agent_id);
      if (auto_restart) await service.supervisor.start(folder);
      // In this order, an answer that comes meanwhile is at worst reported as still to come.
      const processing = folder.queue.open().length > 0;
      folder.markRead();
      const isRunning = folder.isHeld;
      return {
        ...{ status: "success", agent_id, container_id: folder.shellName, data_dir: folder.path, processing },
        container_status: isRunning ? "running" : "stopped",
        source: isRunning ? "container" : "disk",
        ...lastMessages(folder, count, include_tool_messages),
        ...(!isRunning && { restart_hint: "The agent is stopped. It resumes with the next send_message." }),
      };
    },
  );

  const list = define(
    {
      name: "list_agents",
      description: "List the agents, the last active first.",
      annotations: { readOnlyHint: true },
    },
    z.strictObject({ unread_only: z.boolean().default(false) }),
    async ({ unread_only }) => {
      const summaries = service.summaries().filter(({ unread }) => unread > 0 || !unread_only);
      const agents = summaries.map(
        ({ id, shell, state, created, lastActive, processing, unread, problem }) => {
          const { data_dir, description } = service.registry.get(id);
          const folder = problem ? undefined : service.folderOf(id);
          const [readAt, active] = [folder?.readMark()?.at, folder?.queue.open()[0]];
          return {
            ...{
              agent_id: id,
              container_id: shell,
              container_name: `agent-${id}`,
              port: null,
              status: state,
            },
            ...{
              data_dir,
              description,
              processing,
              has_unread: unread > 0,
              ...(problem && { error: problem }),
            },
            created_at: new Date(created).toISOString(),
            last_activity: new Date(lastActive).toISOString(),
            last_read: readAt ? new Date(readAt).toISOString() : null,
            active_task: (folder && active && tasks.describe(active.taskId, folder)) ?? null,
          };
        },
      );
      return { status: "success", agents };
    },
  );

  const stop = define(
    {
      name: "stop_agent",
      description: "Stop an agent, and cancel its open messages. Its files and history are kept.",
    },
    z.strictObject({ agent_id: AgentId }),
    async ({ agent_id }) => {
      const cancelled = await service.stop(agent_id);
      const message = `The agent ${agent_id} is stopped. Messages that were cancelled: ${cancelled.length}.`;
      return { status: "success", message, cancelled_task: cancelled[0] ?? null };
    },
  );
  return [send, get, list, stop];
}
