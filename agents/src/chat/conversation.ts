// The terminal agent's side of the conversation: its turns, and the user's own commands that it hears of.

import {
  AfterToolCallEvent,
  type Agent,
  BeforeToolCallEvent,
  Message,
  type Model,
  ModelStreamUpdateEvent,
  TextBlock,
  type Tool,
} from "@strands-agents/sdk";
import { cutEnd } from "../base/text.js";
import { describeResult, inOurWords } from "../jail/results.js";
import { converse, makeAgent } from "../loop.js";
import { describeInput } from "../tools/summary.js";
import type { Toolbox } from "../tools/toolbox.js";
import type { Screen } from "./screen.js";

export interface ConversationSpec {
  model: Model;
  toolbox: Toolbox;
  systemPrompt: string;
  screen: Screen;
  isVerbose: boolean;
  moreTools(request: string, problems: string[]): Promise<Tool[]>;
}

export class Conversation {
  private messages: Message[] = [];
  /** What the user has done since the last turn. */
  private news: string[] = [];
  private readonly toldProblems = new Set<string>();

  constructor(private readonly spec: ConversationSpec) {}

  /** `request` is the user's own message that the turn goes back to. */
  async turn(text: string, request: string, signal: AbortSignal): Promise<void> {
    const { screen, toolbox } = this.spec;
    const problems: string[] = [];
    const equipment = await toolbox.equip(signal, await this.spec.moreTools(request, problems));
    equipment.problems.push(...problems);
    for (const problem of equipment.problems.filter((each) => !this.toldProblems.has(each))) {
      this.toldProblems.add(problem);
      screen.note(`[${problem}]`);
    }
    const onNotice = (notice: string) => {
      screen.endLine();
      screen.note(`[${notice}]`);
    };
    const agent = makeAgent({ ...this.spec, equipment, messages: this.messages, onNotice });
    this.show(agent);
    try {
      await converse(agent, [...this.news.splice(0), text].join("\n\n"), signal);
    } finally {
      screen.endLine();
      this.messages = agent.messages;
      // Some providers refuse two messages in a row from the user.
      if (this.messages.at(-1)?.role === "user") {
        this.messages.push(
          new Message({ role: "assistant", content: [new TextBlock("[This turn ended early.]")] }),
        );
      }
    }
  }

  /** `!command` */
  async run(command: string, signal: AbortSignal): Promise<void> {
    const { screen, toolbox } = this.spec;
    const result = await toolbox.jail.run(command, { signal, onOutput: (text) => screen.write(text) });
    const jobOutput = toolbox.jail.takeJobOutput();
    screen.endLine();
    // A refusal and the hints are in the result, and were not streamed.
    const ours = result.stderr
      .split("\n")
      .filter((line) => line.startsWith("shell-execute: "))
      .map(inOurWords);
    const status = result.status === 0 ? [] : [`[exit status ${result.status}]`];
    for (const line of [...ours, ...(jobOutput ? [jobOutput.trimEnd()] : []), ...status]) screen.note(line);
    this.news.push(`[The user ran this in your shell: ${command}]\n${describeResult(result, jobOutput)}`);
  }

  /** `/undo [ID]` */
  async undo(id: string | undefined): Promise<void> {
    const { shell } = this.spec.toolbox.jail;
    const { undoes, changes, skipped } = await shell.undo(id);
    const commands = (await shell.history({ limit: 1000 })).filter((entry) => undoes.includes(entry.id));
    const lines = [
      ...commands.map((entry) => `Undid ${cutEnd(entry.command, 200)}`),
      ...[...changes.added, ...changes.changed].map((path) => `  restored ${path}`),
      ...changes.deleted.map((path) => `  removed ${path}`),
      ...skipped.map(({ path, message }) => `  skipped ${path}: ${message}`),
    ];
    this.spec.screen.note(lines.join("\n"));
    this.news.push(`[The user took changes back]\n${cutEnd(lines.join("\n"), 5000)}`);
  }

  private show(agent: Agent): void {
    const { screen, isVerbose } = this.spec;
    agent.addHook(ModelStreamUpdateEvent, ({ event }) => {
      if (event.type === "modelContentBlockDeltaEvent" && event.delta.type === "textDelta")
        screen.write(event.delta.text);
    });
    agent.addHook(BeforeToolCallEvent, ({ toolUse: { name, input } }) => {
      screen.endLine();
      screen.note(
        `> ${name}: ${cutEnd(describeInput(name, input), isVerbose ? 20_000 : 300).replaceAll("\n", "\n  ")}`,
      );
    });
    agent.addHook(AfterToolCallEvent, ({ result }) => {
      const text = result.content.map((block) => (block.type === "textBlock" ? block.text : "")).join("\n");
      const lines = isVerbose
        ? text.split("\n")
        : result.status === "error"
          ? text.split("\n").slice(-3)
          : [];
      for (const line of lines) screen.note(`  ${cutEnd(line, isVerbose ? 20_000 : 300)}`);
    });
  }
}
