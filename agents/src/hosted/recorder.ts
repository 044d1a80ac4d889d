// Writes what an agent does to its history and its progress file, each step before it has an effect.

import {
  AfterToolCallEvent,
  type Agent,
  BeforeToolCallEvent,
  BeforeToolsEvent,
  type Message,
  MessageAddedEvent,
  ModelStreamUpdateEvent,
} from "@strands-agents/sdk";
import type { AuditEntry } from "shell-execute";
import { flushed } from "../base/files.js";
import { cutEnd } from "../base/text.js";
import { describeInput } from "../tools/summary.js";
import { type AgentFolder, noProgress, type Progress } from "./agent-folder.js";
import { ToolResult } from "./history.js";

const MOST_COMMANDS = 200;
const SHOW_WITHIN_MS = 100;

export class Recorder {
  private progress = noProgress();
  private timer: NodeJS.Timeout | undefined;
  private readonly saved: WeakSet<Message>;

  constructor(
    private readonly folder: AgentFolder,
    messages: Message[],
    private summary: Message | undefined,
  ) {
    this.saved = new WeakSet(messages);
    this.update({ index: folder.history.count() - 1 });
  }

  listenTo(agent: Agent): void {
    agent.addHook(MessageAddedEvent, ({ message }) => this.save(agent, message));
    // Strands adds a message with tool calls only after they have run.
    agent.addHook(BeforeToolsEvent, async ({ message }) => {
      this.save(agent, message);
      await flushed();
    });
    agent.addHook(BeforeToolCallEvent, ({ toolUse: { toolUseId, name, input } }) => {
      const activity = cutEnd(`${name}: ${describeInput(name, input).split("\n", 1)[0]}`, 200);
      this.update({ running: toolUseId, activity });
    });
    agent.addHook(AfterToolCallEvent, ({ result }) => {
      const results = [...this.progress.results, ToolResult.parse(result.toJSON().toolResult)];
      this.update({ running: undefined, notice: "", results });
      this.saveProgress();
    });
    agent.addHook(ModelStreamUpdateEvent, ({ event }) => {
      if (event.type !== "modelContentBlockDeltaEvent" || event.delta.type !== "textDelta") return;
      this.update({ draft: this.progress.draft + event.delta.text, notice: "" });
    });
  }

  notice(text: string): void {
    this.update({ notice: text, draft: "" });
  }

  command({ id, command, changes }: AuditEntry): void {
    const { running, commands } = this.progress;
    if (running === undefined || /^(readFile|listFiles)\(/.test(command)) return;
    const changed = !!changes && changes.added.length + changes.changed.length + changes.deleted.length > 0;
    const all = [...(commands[running] ?? []), { id, command: cutEnd(command, 1000), changed }];
    this.update({ commands: { ...commands, [running]: all.slice(-MOST_COMMANDS) } });
  }

  stop(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
  }

  /** For what is only shown. A turn whose disk is full fails when its next message cannot be written either. */
  private update(change: Partial<Progress>): void {
    Object.assign(this.progress, change);
    this.timer ??= setTimeout(() => {
      try {
        this.saveProgress();
      } catch {}
    }, SHOW_WITHIN_MS);
  }

  private saveProgress(): void {
    this.stop();
    this.folder.saveProgress(this.progress);
  }

  private save(agent: Agent, message: Message): void {
    if (this.saved.has(message)) return;
    const { history } = this.folder;
    const [first] = agent.messages;
    if (first && first !== message && first !== this.summary && !this.saved.has(first)) {
      // Strands has put a summary in the place of the oldest messages.
      this.summary = first;
      history.saveSummary(
        first,
        history.count() - agent.messages.filter((each) => this.saved.has(each)).length,
      );
    }
    const { results, commands, activity } = this.progress;
    const index = history.append(message, results.length > 0 ? { commands } : {});
    this.saved.add(message);
    this.progress = noProgress();
    this.update({ index, activity });
  }
}
