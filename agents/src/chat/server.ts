// The terminal agent's connection to one MCP server.

import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import {
  CreateTaskResultSchema,
  ProgressNotificationSchema,
  type Task,
  TaskStatusNotificationSchema,
  type Tool as ToolDefinition,
} from "@modelcontextprotocol/sdk/types.js";
import { McpClient, type McpTransport } from "@strands-agents/sdk";
import { cutEnd, messageOf } from "../base/text.js";
import { PACKAGE } from "../base/version.js";
import { ToolResult } from "../tools/mcp.js";
import { fillForm } from "./forms.js";
import type { Screen } from "./screen.js";
import { isOffered, type ServerConfig } from "./server-config.js";

export const CALL_TIMEOUT_MS = 3_600_000;
const MOST_TOOLS = 1024;
/** So that a server which is itself shell-execute uses the same state as this process and the console. */
const INHERITED = ["XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"];

export class McpServer {
  onTaskStatus: (task: Task) => void = () => {};
  private connection: Promise<McpClient> | undefined;
  private lastComplaint = "";
  private calls = 0;

  constructor(
    readonly config: ServerConfig,
    private readonly screen: Screen,
    private readonly isVerbose: boolean,
  ) {}

  /** Connects, also again after the server has ended. */
  async client(): Promise<Client> {
    this.connection ??= this.connect().catch((error) => {
      this.connection = undefined;
      throw new Error(messageOf(error) + (this.lastComplaint && `; it said: ${this.lastComplaint}`));
    });
    return (await this.connection).client;
  }

  async tools(): Promise<ToolDefinition[]> {
    const client = await this.client();
    const tools: ToolDefinition[] = [];
    if (!client.getServerCapabilities()?.tools) return tools;
    let cursor: string | undefined;
    for (let pages = 0; pages === 0 || cursor; pages++) {
      if (Math.max(pages, tools.length) > MOST_TOOLS) throw new Error(`it has more than ${MOST_TOOLS} tools`);
      const page = await client.listTools({ cursor });
      tools.push(...page.tools);
      cursor = page.nextCursor;
    }
    return tools.filter(({ name }) => isOffered(this.config, name));
  }

  async call(name: string, input: unknown, signal: AbortSignal): Promise<ToolResult> {
    const options = { signal, timeout: CALL_TIMEOUT_MS };
    return ToolResult.parse(
      await (await this.client()).callTool(this.paramsOf(name, input), undefined, options),
    );
  }

  async startTask(name: string, input: unknown, signal: AbortSignal): Promise<Task> {
    const request = { method: "tools/call", params: { ...this.paramsOf(name, input), task: {} } };
    return (
      await (
        await this.client()
      ).request(request, CreateTaskResultSchema, { signal, timeout: CALL_TIMEOUT_MS })
    ).task;
  }

  async close(): Promise<void> {
    await this.connection?.then((client) => client.disconnect()).catch(() => {});
  }

  private paramsOf(name: string, input: unknown) {
    return {
      name,
      arguments: input as Record<string, unknown>,
      _meta: { progressToken: `${name}#${++this.calls}` },
    };
  }

  private note(text: string): void {
    this.screen.note(`[${this.config.name}: ${cutEnd(text.replaceAll("\n", " "), 500)}]`);
  }

  private transport(): McpTransport {
    const target = this.config;
    if ("url" in target) {
      const Transport = target.isSse ? SSEClientTransport : StreamableHTTPClientTransport;
      return new Transport(new URL(target.url), { requestInit: { headers: target.headers } });
    }
    const { command, args, cwd, env } = target;
    const inherited = Object.entries(process.env).filter(([name]) => INHERITED.includes(name));
    const variables = { ...Object.fromEntries(inherited), ...env } as Record<string, string>;
    const transport = new StdioClientTransport({ command, args, cwd, env: variables, stderr: "pipe" });
    createInterface({ input: transport.stderr as Readable }).on("line", (line) => {
      this.lastComplaint = cutEnd(line, 500) || this.lastComplaint;
      if (this.isVerbose) this.note(line);
    });
    return transport;
  }

  private async connect(): Promise<McpClient> {
    const strands = new McpClient({
      transport: this.transport(),
      applicationName: PACKAGE.name,
      applicationVersion: PACKAGE.version,
      elicitationCallback: ({ signal }, form) => fillForm(this.config.name, form, this.screen.ask, signal),
      logHandler: ({ level, data }) => {
        if (level !== "debug" || this.isVerbose)
          this.note(`${level}: ${typeof data === "string" ? data : JSON.stringify(data)}`);
      },
    });
    const { client } = strands;
    client.setNotificationHandler(TaskStatusNotificationSchema, ({ params }) => this.onTaskStatus(params));
    // The SDK's own handler forgets a token when its call returns, and a task goes on after that.
    client.setNotificationHandler(
      ProgressNotificationSchema,
      ({ params: { progressToken, progress, total, message } }) =>
        this.note(
          `${`${progressToken}`.split("#")[0]} ${progress}${total ? `/${total}` : ""} ${message ?? ""}`.trim(),
        ),
    );
    await strands.connect();
    client.onclose = () => {
      this.connection = undefined;
    };
    if (client.getServerCapabilities()?.logging)
      await client.setLoggingLevel(this.isVerbose ? "debug" : "info").catch(() => {});
    return strands;
  }
}
