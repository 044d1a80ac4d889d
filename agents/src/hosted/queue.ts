// An agent's messages on disk. Each is a task: it waits in queue/, and moves to tasks/ when it has ended.
// Any process may add a message or ask for a stop. Only the holder of the agent's lock changes or ends a task.

import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { z } from "zod";
import { listFolder, makeFolder, removeFile, writeFile } from "../base/files.js";
import { readStored, VERSION } from "../base/json.js";
import { isAlive, THIS_PROCESS } from "../base/lock.js";

export const KEPT_MS = 30 * 86_400_000;
const MOST_WAITING = 1000;

const Task = z.object({
  v: VERSION,
  taskId: z.string().regex(/^task-[0-9a-f]{12}$/),
  message: z.string(),
  status: z.enum(["working", "completed", "failed", "cancelled"]),
  createdAt: z.number().int(),
  updatedAt: z.number().int(),
  /** The process that accepted it. */
  sender: z.string().default(""),
  /** Where its turn begins in the history. Set once it has begun. */
  firstMessage: z.number().optional(),
  starts: z.number().default(0),
  /** The answer, or why there is none. */
  result: z.string().default(""),
});
export type Task = z.infer<typeof Task>;
export type Outcome = Exclude<Task["status"], "working">;

/** What a file's name says, so that a list of agents need not read their tasks. */
export interface TaskName {
  file: string;
  time: number;
  status: Task["status"];
  taskId: string;
}

function namesIn(folder: string): TaskName[] {
  return listFolder(folder).flatMap((name) => {
    const [, time, status, taskId] =
      /^(\d{15})-(working|completed|failed|cancelled)-(task-\w+)\.json$/.exec(name) ?? [];
    return taskId
      ? { file: join(folder, name), time: Number(time), status: status as Task["status"], taskId }
      : [];
  });
}

function fileOf(folder: string, time: number, { status, taskId }: Task): string {
  return join(folder, `${`${time}`.padStart(15, "0")}-${status}-${taskId}.json`);
}

/** Now, but later than all of `names`, so that the order holds when the clock is set back. */
function timeAfter(names: TaskName[]): number {
  return Math.max(Date.now(), (names.at(-1)?.time ?? 0) + 1);
}

/** Processes differ in their policies and keys, so a message is its sender's to run for as long as that lives. */
export function isOursToRun({ sender }: Task): boolean {
  return sender === THIS_PROCESS || !isAlive(sender);
}

export class Queue {
  private readonly openFolder: string;
  private readonly endedFolder: string;

  constructor(ownFolder: string) {
    this.openFolder = join(ownFolder, "queue");
    this.endedFolder = join(ownFolder, "tasks");
  }

  /** Oldest first. The first is the one that runs. */
  open(): TaskName[] {
    return namesIn(this.openFolder);
  }

  ended(): TaskName[] {
    return namesIn(this.endedFolder);
  }

  read({ file }: TaskName): Task | undefined {
    return readStored(file, Task);
  }

  next(): Task | undefined {
    const [first] = this.open();
    return first && this.read(first);
  }

  find(taskId: string): Task | undefined {
    const among = (names: TaskName[]) =>
      names.filter((name) => name.taskId === taskId).map((name) => this.read(name))[0];
    // A task is written to its new place before it leaves the old, so this order cannot miss it.
    const open = among(this.open());
    return among(this.ended()) ?? open;
  }

  add(message: string): Task {
    const open = this.open();
    if (open.length >= MOST_WAITING)
      throw new Error(`${MOST_WAITING} messages are waiting already; wait, or stop the agent`);
    const now = timeAfter(open);
    const taskId = `task-${randomBytes(6).toString("hex")}`;
    const task = Task.parse({
      taskId,
      message,
      status: "working",
      sender: THIS_PROCESS,
      createdAt: now,
      updatedAt: now,
    });
    makeFolder(this.openFolder);
    this.save(task);
    return task;
  }

  save(task: Task): void {
    writeFile(fileOf(this.openFolder, task.createdAt, task), JSON.stringify(task), "soon");
  }

  end(task: Task, status: Outcome, result: string): void {
    const earlier = this.ended();
    const ended = { ...task, status, result, updatedAt: timeAfter(earlier) };
    makeFolder(this.endedFolder);
    writeFile(fileOf(this.endedFolder, ended.updatedAt, ended), JSON.stringify(ended));
    this.drop(task.taskId);
    for (const { file, time } of earlier) if (time < ended.updatedAt - KEPT_MS) removeFile(file);
  }

  /** Takes a task that has ended out of the queue. */
  drop(taskId: string): void {
    for (const name of this.open()) if (name.taskId === taskId) removeFile(name.file);
    this.withdraw(taskId);
  }

  /** Asks the holder to cancel the task of that id, or with "stop" to let go of the agent. */
  request(what: string): void {
    makeFolder(this.openFolder);
    writeFile(join(this.openFolder, `${what}.request`), "", "never");
  }

  requests(): string[] {
    return listFolder(this.openFolder).flatMap((name) => /^(.*)\.request$/.exec(name)?.[1] ?? []);
  }

  withdraw(what: string): void {
    removeFile(join(this.openFolder, `${what}.request`));
  }

  isEmpty(): boolean {
    return !listFolder(this.openFolder).some((name) =>
      /^(\d{15}-working-task-\w+\.json|.*\.request)$/.test(name),
    );
  }
}
