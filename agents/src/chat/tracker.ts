// Follows the tasks of MCP servers until they end: by notification, and by polling for servers that send none.

import { setTimeout as sleep } from "node:timers/promises";
import { CallToolResultSchema, ErrorCode, type Task } from "@modelcontextprotocol/sdk/types.js";
import { isAlive, THIS_PROCESS } from "../base/lock.js";
import { codeOf, cutEnd, messageOf } from "../base/text.js";
import { ToolResult, textOfResult } from "../tools/mcp.js";
import type { Screen } from "./screen.js";
import { CALL_TIMEOUT_MS, type McpServer } from "./server.js";
import { hasEnded, isFinished, TaskFile, type Tracked } from "./task-file.js";

const USUAL_POLL_MS = 5000;
const LEAST_POLL_MS = 2000;
const MOST_POLL_MS = 60_000;
/** After this many polls in a row without an answer, the task is left for the next start. */
const MOST_FAILURES = 5;

/** Two servers may use the same id. */
function keyOf(server: McpServer, taskId: string): string {
  return `${server.config.name}\n${taskId}`;
}

export function labelOf(task: Tracked): string {
  return `${task.task_id} (${task.agent_id ?? task.server_name}, ${task.tool_name})`;
}

/** What the agent is woken with. It starts the same whatever the outcome, as in the Strands CLI agent. */
export function wakeMessage(task: Tracked): string {
  const result = ToolResult.safeParse(task.result).data;
  return [
    `[Task Completed] The task ${labelOf(task)} has ended with the status "${task.status}".`,
    `${task.status === "completed" ? "Result" : "Error"}, as the server gave it:`,
    result ? textOfResult(result) : task.status_message || "[none]",
    ...(task.original_user_message ? [`The user's request was: ${task.original_user_message}`] : []),
  ].join("\n");
}

/** Waits until the task has ended. */
export async function resultOfTask(
  server: McpServer,
  taskId: string,
  signal?: AbortSignal,
): Promise<ToolResult> {
  const { tasks } = (await server.client()).experimental;
  return ToolResult.parse(
    await tasks.getTaskResult(taskId, CallToolResultSchema, { signal, timeout: CALL_TIMEOUT_MS }),
  );
}

export class Tracker {
  readonly file = new TaskFile();
  /** Whether a task had to be left for the next start. */
  hasGivenUp = false;
  /** By server and id. Calling `notify` ends the wait for the next poll. */
  private readonly followed = new Map<string, { notify(task: Task): void }>();
  private readonly seen = new Set<string>();

  constructor(
    private readonly servers: McpServer[],
    private readonly workspace: string,
    private readonly screen: Screen,
    /** Gets each task that has ended, or nothing when one is given up. */
    private readonly onEnd: (task?: Tracked) => void,
  ) {
    for (const server of servers) {
      server.onTaskStatus = (task) => this.followed.get(keyOf(server, task.taskId))?.notify(task);
    }
  }

  get openCount(): number {
    return this.followed.size;
  }

  /** Takes over what an earlier chat in this workspace has left, if its server is among ours. */
  async resume(): Promise<void> {
    const serverOf = ({ server_name }: Tracked) =>
      this.servers.find(({ config }) => config.name === server_name);
    const isOrphan = (task: Tracked) =>
      !isFinished(task) &&
      !isAlive(task.owner ?? "") &&
      (task.workspace ?? this.workspace) === this.workspace &&
      serverOf(task);
    if (!this.file.read().some(isOrphan)) return;
    let taken: Tracked[] = [];
    await this.file.change((tasks) => {
      taken = tasks.filter(isOrphan).map((task) => Object.assign(task, { owner: THIS_PROCESS }));
      return tasks;
    });
    for (const task of taken.reverse()) {
      const server = serverOf(task);
      if (hasEnded(task)) this.onEnd(task);
      else if (server) this.follow(server, task);
    }
  }

  /** For an id in an ordinary result. It is a task only if the server knows it as one. */
  async trackIfTask(server: McpServer, taskId: string, about: Partial<Tracked>): Promise<void> {
    if (this.seen.has(keyOf(server, taskId))) return;
    const isTask = await (await server.client()).experimental.tasks.getTask(taskId).catch(() => false);
    if (isTask) await this.track(server, taskId, about);
  }

  async track(server: McpServer, taskId: string, about: Partial<Tracked>): Promise<void> {
    const task: Tracked = {
      ...{
        v: 1,
        task_id: taskId,
        server_name: server.config.name,
        tool_name: "",
        status: "working",
        ...about,
      },
      ...{ created_at: new Date().toISOString(), workspace: this.workspace, owner: THIS_PROCESS },
    };
    await this.save(task);
    this.follow(server, task);
  }

  markDelivered(task: Tracked): Promise<void> {
    return this.save(Object.assign(task, { undelivered: false }));
  }

  private async save(task: Tracked): Promise<void> {
    await this.file
      .save(task)
      .catch((error) => this.screen.note(`[cannot save the task: ${messageOf(error)}]`));
  }

  private follow(server: McpServer, task: Tracked): void {
    const key = keyOf(server, task.task_id);
    this.seen.add(key);
    this.screen.note(`[following the task ${labelOf(task)}]`);
    void this.watch(server, task, key).then((isOver) => {
      this.followed.delete(key);
      this.hasGivenUp ||= !isOver;
      this.onEnd(isOver ? task : undefined);
    });
  }

  private async watch(server: McpServer, task: Tracked, key: string): Promise<boolean> {
    let pushed: Task | undefined;
    let pause = new AbortController();
    const notify = (news: Task) => {
      pushed = news;
      pause.abort();
    };
    this.followed.set(key, { notify });
    for (let failures = 0; failures < MOST_FAILURES; ) {
      const news = pushed;
      [pushed, pause] = [undefined, new AbortController()];
      try {
        await this.update(
          server,
          task,
          news ?? (await (await server.client()).experimental.tasks.getTask(task.task_id)),
        );
        failures = 0;
      } catch (error) {
        const isUnknown =
          codeOf(error) === ErrorCode.InvalidParams || codeOf(error) === ErrorCode.MethodNotFound;
        if (isUnknown)
          Object.assign(task, { status: "failed", status_message: "The server no longer knows the task." });
        else if (++failures === MOST_FAILURES)
          this.screen.note(`[${labelOf(task)} is left for the next start: ${messageOf(error)}]`);
      }
      if (hasEnded(task)) {
        await this.save(Object.assign(task, { undelivered: true, completed_at: new Date().toISOString() }));
        return true;
      }
      const wait = Math.min(Math.max(task.poll_interval_ms ?? USUAL_POLL_MS, LEAST_POLL_MS), MOST_POLL_MS);
      await sleep(wait, undefined, { signal: pause.signal }).catch(() => {});
    }
    return false;
  }

  private async update(server: McpServer, task: Tracked, news: Task): Promise<void> {
    const { status, statusMessage, pollInterval } = news;
    const wasStatus = task.status;
    if (status === "completed") task.result = await resultOfTask(server, task.task_id);
    if (status === "failed") task.result = await resultOfTask(server, task.task_id).catch(() => undefined);
    // A server sends a task's questions only to a client that is waiting for its result.
    if (status === "input_required" && wasStatus !== status)
      resultOfTask(server, task.task_id).catch(() => {});
    if (!hasEnded(news) && statusMessage && statusMessage !== task.status_message) {
      this.screen.note(
        `[${task.agent_id ?? task.task_id}: ${cutEnd(statusMessage.replaceAll("\n", " "), 200)}]`,
      );
    }
    Object.assign(task, { status, status_message: statusMessage, poll_interval_ms: pollInterval });
    if (status !== wasStatus && !hasEnded(news)) await this.save(task);
  }
}
