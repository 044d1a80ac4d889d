// The terminal agent's loop. Typed lines and ended tasks wait in one queue, so two turns never overlap.

import { END_SIGNALS, INTERRUPTED } from "../base/signals.js";
import { hasTerminal } from "../base/terminal.js";
import type { Conversation } from "./conversation.js";
import type { Screen } from "./screen.js";
import { isFinished, type Tracked } from "./task-file.js";
import { labelOf, type Tracker, wakeMessage } from "./tracker.js";

const HELP = "!COMMAND runs it in the jail. /undo [ID] takes a change back. /tasks, /clear, /help, exit.";

export class Chat {
  tracker: Tracker | undefined;
  private readonly jobs: (string | Tracked)[] = [];
  private running: AbortController | undefined;
  private wake = () => {};
  private isInputOver = false;
  private isLeaving = false;
  private status = 0;

  constructor(
    private readonly conversation: Conversation,
    private readonly screen: Screen,
    private readonly explain: (error: unknown) => string,
  ) {}

  add(job: string | Tracked | undefined): void {
    if (job !== undefined) this.jobs.push(job);
    this.wake();
  }

  /** With a prompt, or with input from a pipe, it goes on until its tasks have ended. Gives the exit status. */
  async run(prompt: string): Promise<number> {
    const { screen } = this;
    const isInteractive = !prompt && hasTerminal();
    const leave = (status: number) => {
      [this.isLeaving, this.status] = [true, status];
      this.running?.abort();
      this.wake();
    };
    for (const signal of END_SIGNALS) process.once(signal, () => leave(INTERRUPTED));
    screen.on("interrupt", () => (this.running ? this.running.abort() : leave(0)));
    screen.on("line", (line) => this.add(line));
    screen.on("end", () => {
      this.isInputOver = true;
      this.add(isInteractive ? "exit" : undefined);
    });
    if (isInteractive) screen.note(HELP);
    if (!prompt) screen.listen();
    this.isInputOver = prompt !== "";
    await this.tracker?.resume();
    if (prompt) this.add(prompt);

    while (!this.isLeaving) {
      const job = this.jobs.shift();
      if (job !== undefined) await this.do(job);
      else if (this.isInputOver && !this.tracker?.openCount) break;
      else await new Promise<void>((resolve) => (this.wake = resolve));
    }
    if (this.tracker?.openCount)
      screen.note(`[tasks still open: ${this.tracker.openCount}; the next chat here follows them]`);
    return isInteractive ? 0 : this.status || (this.tracker?.hasGivenUp ? 1 : 0);
  }

  private async do(job: string | Tracked): Promise<void> {
    this.running = new AbortController();
    const { signal } = this.running;
    try {
      if (typeof job === "string") {
        await this.obey(job.trim(), signal);
      } else {
        this.screen.note(`[the task ${labelOf(job)} has ended: ${job.status}]`);
        await this.conversation.turn(wakeMessage(job), job.original_user_message ?? "", signal);
        if (!signal.aborted) await this.tracker?.markDelivered(job);
      }
    } catch (error) {
      if (!signal.aborted) this.screen.note(`shell-execute-agents: ${this.explain(error)}`);
      this.status ||= 1;
    }
    if (signal.aborted) this.screen.note("[interrupted]");
    this.running = undefined;
  }

  private async obey(line: string, signal: AbortSignal): Promise<void> {
    const { conversation, screen, tracker } = this;
    const [word = "", operand] = line.toLowerCase().split(/\s+/);
    if (line === "") return;
    if (line.startsWith("!")) return conversation.run(line.slice(1), signal);
    if (/^\/?(exit|quit)$/i.test(line)) this.isLeaving = true;
    else if (word === "/undo") await conversation.undo(operand);
    else if (word === "/tasks" || word === "/clear") await this.tendTasks(word, tracker);
    // A message may well start with a path, but that has a second slash or a dot.
    else if (/^\/[a-z]+$/i.test(line)) screen.note(HELP);
    else await conversation.turn(line, line, signal);
  }

  private async tendTasks(word: string, tracker: Tracker | undefined): Promise<void> {
    if (!tracker) return this.screen.note("Tasks are not tracked, because of --no-tasks.");
    if (word === "/clear") await tracker.file.change((tasks) => tasks.filter((task) => !isFinished(task)));
    const rows = tracker.file.read().map((task) => `${task.status.padEnd(15)}${labelOf(task)}`);
    this.screen.note(rows.join("\n") || "There are no tasks.");
  }
}
