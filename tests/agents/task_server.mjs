// An MCP server with tasks, which end when the test writes ID.done in the folder that is its first argument.
// With a second argument it pushes their end, and asks to be polled only once a minute.

import fs from "node:fs";
import { join } from "node:path";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import * as types from "@modelcontextprotocol/sdk/types.js";

const [folder, pushes] = process.argv.slice(2);
fs.appendFileSync(join(folder, "starts"), "started\n");
const resultOf = (id) =>
  fs.existsSync(join(folder, `${id}.done`)) ? fs.readFileSync(join(folder, `${id}.done`), "utf8") : "";
const text = (value) => ({ content: [{ type: "text", text: value }] });

function taskOf(taskId) {
  if (!fs.existsSync(join(folder, `${taskId}.task`)))
    throw new types.McpError(types.ErrorCode.InvalidParams, "unknown");
  const status = resultOf(taskId)
    ? resultOf(taskId).startsWith("broke")
      ? "failed"
      : "completed"
    : "working";
  const asks = taskId === "asks" && status === "working";
  const now = new Date().toISOString();
  return {
    taskId,
    status: asks ? "input_required" : status,
    createdAt: now,
    lastUpdatedAt: now,
    ttl: null,
    pollInterval: pushes ? 60_000 : 100,
  };
}

const capabilities = { tools: {}, logging: {}, tasks: { requests: { tools: { call: {} } } } };
const server = new Server({ name: "jobs", version: "1" }, { capabilities });
const inputSchema = { type: "object" };
server.setRequestHandler(types.ListToolsRequestSchema, () => ({
  tools: [
    ...["start", "secret", "ticket", "env"].map((name) => ({ name, inputSchema })),
    { name: "long", inputSchema, execution: { taskSupport: "required" } },
  ],
}));
server.setRequestHandler(types.CallToolRequestSchema, async ({ params }) => {
  const { id, name } = params.arguments;
  if (id === "fails") return { ...text("it went wrong"), isError: true };
  if (id === "dies") process.exit(1);
  if (params.name === "env") return text(`${name} has ${process.env[name]?.length} characters`);
  if (params.name === "ticket") return text(JSON.stringify({ taskId: "no-mcp-task", status: "open" }));
  fs.writeFileSync(join(folder, `${id}.task`), "");
  if (pushes) {
    const watch = setInterval(() => {
      if (!resultOf(id)) return;
      clearInterval(watch);
      server.notification({ method: "notifications/tasks/status", params: taskOf(id) });
    }, 30).unref();
  }
  setImmediate(() => {
    server.sendLoggingMessage({ level: "info", data: `warming up \x1b[2J${id}` });
    const progress = {
      progressToken: params._meta?.progressToken ?? 0,
      progress: 1,
      total: 4,
      message: "a quarter",
    };
    server.notification({ method: "notifications/progress", params: progress });
  });
  return params.task ? { task: taskOf(id) } : text(JSON.stringify({ taskId: id, status: "dispatched" }));
});
server.setRequestHandler(types.GetTaskRequestSchema, ({ params }) => {
  fs.appendFileSync(join(folder, `${params.taskId}.polls`), ".");
  return taskOf(params.taskId);
});
server.setRequestHandler(types.GetTaskPayloadRequestSchema, async ({ params }) => {
  if (params.taskId === "asks" && !resultOf("asks")) {
    const properties = { size: { type: "integer" }, colour: { type: "string", enum: ["red", "blue"] } };
    const requestedSchema = { type: "object", properties, required: ["size"] };
    const answer = await server.elicitInput({ message: "Which one?", requestedSchema }, { timeout: 600_000 });
    fs.writeFileSync(join(folder, "asks.done"), JSON.stringify(answer.content));
  }
  while (!resultOf(params.taskId)) await new Promise((resolve) => setTimeout(resolve, 30));
  return text(resultOf(params.taskId));
});
await server.connect(new StdioServerTransport());
