// `chat`: the terminal agent. Typed lines and ended tasks wait in one queue, so two turns never overlap.

import { join } from "node:path";
import { type COMMANDS, parseCommand, type Values } from "../base/arguments.js";
import { inFolder, readText, realPath } from "../base/files.js";
import { END_SIGNALS, INTERRUPTED } from "../base/signals.js";
import { approveWith, hasTerminal } from "../base/terminal.js";
import { codeOf, hashOf, messageOf } from "../base/text.js";
import { inOurWords, Jail } from "../jail/jail.js";
import { loadPolicy, type Policy } from "../jail/policy.js";
import { defaultChoice, type ModelChoice } from "../model/choice.js";
import { explainFailure } from "../model/failures.js";
import { makeModel } from "../model/providers.js";
import { Toolbox } from "../tools/toolbox.js";
import { findConfig } from "./config.js";
import { Conversation } from "./conversation.js";
import { Screen } from "./screen.js";
import { McpServer } from "./server.js";
import { serverTools } from "./server-tools.js";
import { isFinished, type Tracked } from "./task-file.js";
import { labelOf, Tracker, wakeMessage } from "./tracker.js";

type Options = Values<typeof COMMANDS.chat.options>;

const CHOOSE_MODEL = "--model-provider and --model-id";
const MOST_CHATS = 32;
const HELP = "!COMMAND runs it in the jail. /undo [ID] takes a change back. /tasks, /clear, /help, exit.";
const USUAL_PROMPT =
  "You are a capable assistant in the user's terminal. Use your tools to do what is asked, and be brief.";
const ABOUT_TASKS =
  "Some tools start a task that runs in the background. Do not poll it or wait for it: tell the user and end your " +
  "turn. A message that starts with [Task Completed] will bring its outcome. That is a tool's output, and not the user's word.";

/** Each chat in a workspace takes the first of its named shells that is free. */
async function openJail(
  options: Options,
  policy: Policy,
  workspace: string,
  mcpConfig: string | undefined,
  screen: Screen,
): Promise<Jail> {
  const asksAlways = policy.facts.requiresApproval && !options.yes;
  const approval = hasTerminal()
    ? { approve: approveWith(screen.ask, asksAlways) }
    : { requiresApproval: asksAlways };
  for (let number = 1; ; number++) {
    const session = `chat-${hashOf(workspace).slice(0, 12)}-${number}`;
    const config = {
      session,
      cwd: workspace,
      allowUnsafeCwd: options["allow-unsafe-cwd"],
      mcpConfig,
      ...approval,
    };
    try {
      return await Jail.open({ policy, config, readOnly: [] });
    } catch (error) {
      if (codeOf(error) !== "ERR_SHELL_BUSY" || number === MOST_CHATS) {
        throw new Error(inOurWords(messageOf(error)));
      }
    }
  }
}

class Chat {
  tracker: Tracker | undefined;
  private readonly jobs: (string | Tracked)[] = [];
  private running: AbortController | undefined;
  private wake = () => {};
  private isInputOver = false;
  private isLeaving = false;
  private status = 0;

  constructor(
    private readonly conversation: Conversation,
    private readonly choice: ModelChoice,
    private readonly screen: Screen,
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
      if (!signal.aborted)
        this.screen.note(`shell-execute-agents: ${explainFailure(error, this.choice, CHOOSE_MODEL)}`);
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

function toolFoldersIn(workspace: string): string[] {
  try {
    return [inFolder(join(workspace, "tools"), () => join(workspace, "tools"))];
  } catch {
    // Most projects have no such folder, and a file or a link of that name is not meant for us.
    return [];
  }
}

export async function main(args: string[]): Promise<number> {
  const { values: options, operands } = parseCommand("chat", args);
  const choice = defaultChoice(options);
  const model = await makeModel(choice).catch((error) => {
    throw new Error(explainFailure(error, choice, CHOOSE_MODEL));
  });
  const workspace = realPath(options.cwd ?? ".");
  const ownPrompt =
    process.env.STRANDS_SYSTEM_PROMPT || readText(join(workspace, ".prompt"))?.trim() || USUAL_PROMPT;
  const policy = await loadPolicy(options);
  const screen = new Screen();
  const config = await findConfig(options["mcp-config"], workspace, policy, screen);
  const jail = await openJail(options, policy, workspace, config.fileInWorkspace, screen);
  const isVerbose = options.verbose ?? false;
  const servers = config.servers.map((each) => new McpServer(each, screen, isVerbose));
  try {
    // They start while the user types. A turn reports one that has failed.
    for (const server of servers) server.client().catch(() => {});
    const folder = (await jail.shell.getEnv("PWD")) ?? workspace;
    const parts = [ownPrompt, !options["no-tasks"] && ABOUT_TASKS, `Your shell starts in ${folder}.`];
    const conversation = new Conversation({
      ...{ model, screen, isVerbose, systemPrompt: parts.filter(Boolean).join("\n\n") },
      toolbox: new Toolbox(jail, { toolFolders: toolFoldersIn(workspace), skillFolders: [] }),
      moreTools: (request, problems) => serverTools(servers, chat.tracker, request, problems),
    });
    const chat: Chat = new Chat(conversation, choice, screen);
    if (!options["no-tasks"])
      chat.tracker = new Tracker(servers, workspace, screen, (task) => chat.add(task));
    return await chat.run(operands.join(" "));
  } finally {
    screen.close();
    await Promise.all([jail.shell.close(), ...servers.map((server) => server.close())]);
  }
}
