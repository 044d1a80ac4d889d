// The tracked tasks, in ~/.strands-cli/tasks.json. Several terminals share the file, and each task has one owner.

import { dirname } from "node:path";
import { z } from "zod";
import { makeFolder, realPath, writeFile } from "../base/files.js";
import { readStored, VERSION } from "../base/json.js";
import { Lock } from "../base/lock.js";

const MOST_FINISHED = 200;

const Tracked = z.looseObject({
  v: VERSION,
  task_id: z.string(),
  server_name: z.string(),
  tool_name: z.string().default(""),
  agent_id: z.string().nullish(),
  status: z.string(),
  status_message: z.string().nullish(),
  created_at: z.string().default(""),
  completed_at: z.string().nullish(),
  result: z.unknown().optional(),
  poll_interval_ms: z.number().nullish(),
  original_user_message: z.string().nullish(),
  /** Where the chat that started it works. */
  workspace: z.string().optional(),
  /** The process that follows it. */
  owner: z.string().optional(),
  /** It has ended, and the agent has not heard of that yet. */
  undelivered: z.boolean().optional(),
});
export type Tracked = z.infer<typeof Tracked>;

export function hasEnded({ status }: { status: string }): boolean {
  return ["completed", "failed", "cancelled"].includes(status);
}

export function isFinished(task: Tracked): boolean {
  return hasEnded(task) && !task.undelivered;
}

export class TaskFile {
  private readonly path = realPath("~/.strands-cli/tasks.json");
  private writing: Promise<unknown> = Promise.resolve();

  /** Newest first. */
  read(): Tracked[] {
    const tasks = Object.values(readStored(this.path, z.record(z.string(), Tracked)) ?? {});
    return tasks.sort((one, other) => other.created_at.localeCompare(one.created_at));
  }

  /** Changes are made in the order of the calls. */
  change(edit: (tasks: Tracked[]) => Tracked[]): Promise<void> {
    const written = this.writing.then(() => {
      makeFolder(dirname(this.path));
      return Lock.during(`${this.path}.lock`, () => {
        const tasks = edit(this.read());
        const oldest = new Set(tasks.filter(isFinished).slice(MOST_FINISHED));
        const table = new Map<string, Tracked>();
        // Two servers may use the same id.
        for (const task of tasks.filter((each) => !oldest.has(each))) {
          table.set(
            table.has(task.task_id) ? `${task.server_name}:${task.task_id}:${table.size}` : task.task_id,
            task,
          );
        }
        writeFile(this.path, JSON.stringify(Object.fromEntries(table), null, 2));
      });
    });
    this.writing = written.catch(() => {});
    return written;
  }

  save(task: Tracked): Promise<void> {
    const isOther = (each: Tracked) => each.task_id !== task.task_id || each.server_name !== task.server_name;
    return this.change((tasks) => [task, ...tasks.filter(isOther)]);
  }
}
